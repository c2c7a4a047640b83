package loop_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

// A storm is one loop under many goroutines. Its plain fields are loop state, so the
// race detector sees any two turns that are not ordered.
type storm struct {
	*rig
	random         *rand.Rand
	begun, ended   int
	lock           loop.Lock[int]
	locked         [2]bool
	flight         loop.Flight[int, int]
	events         loop.Emitter[int]
	recent         *loop.Promise[loop.Void]
	posted, served atomic.Int64
}

// task does a few random things, some of which start more tasks.
func (s *storm) task(depth int) func(*loop.Task) {
	return func(c *loop.Task) {
		s.begun++
		defer func() { s.ended++ }()
		for range depth {
			s.act(c, s.task(depth-1))
			if !s.loop.Held() {
				s.Error("a task runs without the baton")
			}
		}
	}
}

func (s *storm) act(outer *loop.Task, child func(*loop.Task)) {
	c, cancel := loop.WithTimeout(outer, time.Duration(s.random.IntN(2000))*time.Microsecond)
	defer cancel()
	key := s.random.IntN(2)
	switch s.random.IntN(14) {
	case 0:
		_ = loop.Yield(c)
	case 1:
		_ = loop.Sleep(c, 0)
	case 2:
		s.recent = loop.Go(loop.Detach(c), plain(child))
	case 3:
		_ = loop.Race(c, s.recent, loop.Go(c, plain(child))).Err(c)
	case 4:
		_ = loop.Join(c, s.recent, loop.Then(c, s.recent, func(c *loop.Task, _ loop.Void) (int, error) { child(c); return 0, nil }))
	case 5:
		loop.Microtask(c, child)
	case 6:
		go loop.After(outer, 0, child).Stop()
		loop.Every(outer, 0, func(c *loop.Task) { _ = loop.Yield(c) })
	case 7:
		if v, err := job(c, func(context.Context) (int, error) { return 7, nil }).Await(c); v != 7 || err != nil {
			s.Errorf("a job that ran gave %d, %v", v, err)
		}
	case 8:
		if release, err := s.lock.Acquire(c, key); err == nil {
			equal(s, "locked twice", s.locked[key], false)
			s.locked[key] = true
			_ = loop.Yield(c)
			s.locked[key] = false
			release()
		}
	case 9:
		_, _ = s.flight.Do(c, key, func(c *loop.Task) (int, error) { return key, loop.Yield(c) })
	case 10:
		_, _ = s.events.Next(c)
	case 11:
		s.events.Emit(c, key)
	case 12:
		_ = loop.Map(c, []int{1, 2, 3}, 2, func(c *loop.Task, n int) (int, error) { child(c); return n, nil }).Err(c)
	case 13:
		loop.Go(c, func(c *loop.Task) error { _ = loop.Yield(c); panic("bang") })
	}
}

// visit comes in one way or another, and reports whether the loop is still open.
func (s *storm) visit(random *rand.Rand) bool {
	timeout := time.Duration(random.IntN(1000)) * time.Microsecond
	var err error
	switch random.IntN(4) {
	case 0:
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		err = s.loop.Do(ctx, plain(s.task(3)))
	case 1:
		var scope loop.Scope
		scope.Open(s.loop.Label("request"), nil)
		defer scope.Cancel(nil)
		defer time.AfterFunc(timeout, func() { scope.Cancel(errOther) }).Stop()
		err = scope.Run(plain(s.task(3)))
	case 2:
		if err = loop.Post(s.loop.Context(), func(*loop.Task) { s.served.Add(1) }); err == nil {
			s.posted.Add(1)
		}
	case 3:
		s.loop.Stats()
		s.loop.Lag()
	}
	if !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
		s.ok(err)
	}
	return !errors.Is(err, loop.ErrClosed)
}

func TestStress(t *testing.T) {
	for round := range uint64(10) {
		seed := *seed + round
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &storm{rig: newRig(t, 5*ms), random: rand.New(rand.NewPCG(seed, 0))}
			s.do(func(c *loop.Task) { s.recent = loop.Resolve(c, loop.Void{}) })
			closeAt := 100 + s.random.Int64N(1000)

			var visits atomic.Int64
			var wg sync.WaitGroup
			for i := range uint64(32) {
				wg.Go(func() {
					for random := rand.New(rand.NewPCG(seed, i+1)); s.visit(random) && visits.Add(1) < closeAt; {
					}
					s.ok(s.loop.Close(context.Background()))
					equal(t, "tasks that ended by Close", s.ended, s.begun)
				})
			}
			wg.Wait()

			equal(t, "posts served", s.served.Load(), s.posted.Load())
			stats := s.loop.Stats()
			equal(t, "work left", stats.Timers+stats.Jobs+stats.Suspended, 0)
			for _, f := range s.failures {
				if f.Err.Error() != "panic: bang" && !errors.Is(f.Err, context.DeadlineExceeded) && !errors.Is(f.Err, loop.ErrTimerDropped) {
					t.Errorf("reported: %v", f.Err)
				}
			}
		})
	}
}
