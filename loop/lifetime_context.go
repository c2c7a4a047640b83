package loop

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A Context is a [context.Context] that belongs to a loop. A [*Task] is one, and
// so is an app's request context. It says when work is cancelled and whose work
// it is. Having one does not mean being on the loop.
type Context interface {
	context.Context
	task() *Task
}

// A Task is the [Context] that a function on the loop receives. Its methods may
// be called from any goroutine.
type Task struct {
	ctx      context.Context
	scope    *Scope
	life     *lifetime // nil means the scope's
	detached bool
}

// Deadline implements [context.Context].
func (t *Task) Deadline() (time.Time, bool) { return t.ctx.Deadline() }

// Done implements [context.Context]. Receiving from it on the loop blocks the
// loop.
func (t *Task) Done() <-chan struct{} { return t.ctx.Done() }

// Err implements [context.Context].
func (t *Task) Err() error { return t.ctx.Err() }

// Value implements [context.Context].
func (t *Task) Value(key any) any { return t.ctx.Value(key) }

func (t *Task) task() *Task { return t }

func (t *Task) loop() *Loop { return t.scope.label.loop }

func (t *Task) lifetime() *lifetime {
	if t.life != nil {
		return t.life
	}
	return t.scope.watched()
}

// child returns the Task for work that ends with c. It reuses c if it can, so
// that a callback that schedules itself builds no chain of contexts.
func child(c Context) *Task {
	if t, ok := c.(*Task); ok {
		return t
	}
	return derive(c, c.task().life, c)
}

// ForWork returns a context like the one that c's jobs get. It is cancelled when c is, but outlasts c's
// ordinary end for as long as work that was never awaited runs on. Any goroutine may call it.
func ForWork(c Context) Context { return forWork(c) }

// forWork returns the Task for work that runs on after c's ordinary end.
func forWork(c Context) *Task {
	life := c.task().lifetime()
	if life.parent == nil || life.isCancelled() {
		return child(c)
	}
	if t, ok := c.(*Task); ok {
		if _, already := t.ctx.(workContext); already {
			return t
		}
	}
	return derive(c, life, workContext{life, c})
}

func derive(c Context, life *lifetime, ctx context.Context) *Task {
	t := *c.task()
	t.life, t.ctx = life, ctx
	return &t
}

// WithTimeout returns a context that is cancelled after d, even while the loop is
// blocked. Any goroutine may call it.
//
// Call cancel when you have finished waiting. It acts as a request's end does: jobs,
// tasks and one-shot timers that were never awaited run on, until the deadline, and
// the rest is cancelled. To stop everything, use [WithCancel].
func WithTimeout(c Context, d time.Duration) (Context, context.CancelFunc) {
	deadline := time.Now().Add(d)
	timed, release := context.WithDeadline(c, deadline)
	life := newLifetime(Of(c), c.task().lifetime(), timed)
	life.expireAt(deadline)
	life.join()
	return derive(c, life, life.public), func() {
		life.end(errEnded)
		release()
	}
}

// WithCancel returns a context that cancel ends, with all the work started under it.
// Any goroutine may call it.
func WithCancel(c Context) (Context, context.CancelFunc) {
	t := nest(c)
	return t, func() {
		if t.life.outlived.Load() {
			t.life.end(errEnded)
		} else {
			t.life.abort(context.Canceled)
		}
	}
}

// nest returns a context with a lifetime of its own, inside c's.
func nest(c Context) *Task {
	life := newLifetime(Of(c), c.task().lifetime(), c)
	life.join()
	return derive(c, life, life.public)
}

// Outlive is for a server whose handler has returned. The handler was given c, which
// middleware may have derived and be about to cancel. That will count as an ordinary
// end, and will lift a timeout from the work that runs on. Any goroutine may call it.
func Outlive(c Context) {
	t := c.task()
	for life := t.life; life != nil && life != t.scope.lifetime.Load(); life = life.parent {
		life.outlived.Store(true)
	}
}

// Detach returns a context with c's values that outlives c: only closing the loop
// cancels it, and a graceful shutdown first waits for its tasks and jobs. Any
// goroutine may call it.
func Detach(c Context) Context {
	t := derive(c, Of(c).life, Of(c).detach(child(c).ctx))
	t.detached = true
	return t
}

// detach returns a context with the loop's lifetime and another's values.
func (l *Loop) detach(values context.Context) context.Context {
	if w, ok := values.(workContext); ok {
		values = w.values
	}
	return workContext{l.life, values}
}

// cancellation returns nil, or an error that matches both ctx's error and its cause.
func cancellation(ctx context.Context) error {
	err := ctx.Err()
	if err == nil {
		return nil
	}
	cause := context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}
