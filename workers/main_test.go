package workers_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// onLoop runs f on a new loop, and returns what the loop reported.
func onLoop(t *testing.T, f func(*loop.Task)) (failures []loop.Failure) {
	t.Helper()
	l := loop.New(loop.Options{
		StallThreshold: -1,
		OnFailure:      func(f loop.Failure) { failures = append(failures, f) },
	})
	if err := l.Run(t.Context(), func(c *loop.Task) error { f(c); return nil }); err != nil {
		t.Errorf("the loop ended with %v", err)
	}
	return failures
}

// inBubble runs f on a loop with a fake clock and a pool of one worker. Nothing may be reported.
func inBubble(t *testing.T, f func(t *testing.T, c *loop.Task, pool *workers.Pool)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		failures := onLoop(t, func(c *loop.Task) {
			f(t, c, workers.NewPool(loop.Of(c), "one", workers.Options{Workers: 1, Backlog: 2}))
		})
		if len(failures) > 0 {
			t.Errorf("reported: %v", failures)
		}
	})
}

// await runs one job on a new loop.
func await[T any](t *testing.T, start func(loop.Context) *loop.Promise[T]) (v T, err error) {
	t.Helper()
	onLoop(t, func(c *loop.Task) { v, err = start(c).Await(c) })
	return v, err
}

// gated is a job that ends when its gate is closed, or when it is cancelled.
func gated(gate <-chan struct{}) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-gate:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func nothing(context.Context) error { return nil }

// wantErr checks that err matches want, which may be nil.
func wantErr(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got error %v, want %v", what, err, want)
	}
}
