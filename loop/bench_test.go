package loop_test

import (
	"context"
	"testing"

	"github.com/oneloop-go/oneloop/loop"
)

// turns returns a function that takes one turn in a new scope, as a request does. The
// scope is its one allocation, which a server shares with its own request value.
func turns(b *testing.B) func() {
	l := loop.New(loop.Options{})
	b.Cleanup(func() { equal(b, "Close", l.Close(context.Background()), nil) })
	label, count := l.Label("bench"), 0
	handler := func(*loop.Task) error { count++; return nil }
	b.ReportAllocs()
	return func() {
		var s loop.Scope
		s.Open(label, nil)
		if err := s.Run(handler); err != nil {
			b.Error(err)
		}
		s.Cancel(nil)
	}
}

func BenchmarkUncontendedTurn(b *testing.B) {
	turn := turns(b)
	for b.Loop() {
		turn()
	}
}

func BenchmarkContendedTurn(b *testing.B) {
	turn := turns(b)
	b.SetParallelism(32)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			turn()
		}
	})
}

// repeat measures step within one task.
func repeat(b *testing.B, step func(*loop.Task) error) {
	b.ReportAllocs()
	err := loop.New(loop.Options{StallThreshold: -1}).Run(context.Background(), func(c *loop.Task) error {
		for b.Loop() {
			if err := step(c); err != nil {
				return err
			}
		}
		return nil
	})
	equal(b, "error", err, nil)
}

func BenchmarkAsyncAwait(b *testing.B) {
	repeat(b, func(c *loop.Task) error {
		return loop.Async(c, func(*loop.Task) (int, error) { return 1, nil }).Err(c)
	})
}

func BenchmarkYield(b *testing.B) {
	repeat(b, func(c *loop.Task) error { return loop.Yield(c) })
}

// BenchmarkEmitterWake has one event wake 9,000 waiters.
func BenchmarkEmitterWake(b *testing.B) {
	var e loop.Emitter[int]
	repeat(b, func(c *loop.Task) error {
		b.StopTimer()
		for range 9000 {
			loop.Async(c, func(c *loop.Task) (int, error) { return e.Next(c) })
		}
		b.StartTimer()
		e.Emit(c, 1)
		return loop.Yield(c)
	})
}
