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

// child returns the Task for work started under c. It reuses c if it can, so
// that a callback that schedules itself builds no chain of contexts.
func child(c Context) *Task {
	if t, ok := c.(*Task); ok {
		return t
	}
	return derive(c, c)
}

func derive(c Context, ctx context.Context) *Task {
	t := *c.task()
	t.ctx = ctx
	return &t
}

// WithTimeout returns a context that is cancelled after d, even while the loop is
// blocked. Call cancel when the work is done. Any goroutine may call it.
func WithTimeout(c Context, d time.Duration) (Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(c, d)
	return derive(c, ctx), cancel
}

// WithCancel returns a context that cancel ends. Any goroutine may call it.
func WithCancel(c Context) (Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(c)
	return derive(c, ctx), cancel
}

// Detach returns a context with c's values that outlives c: only closing the loop
// cancels it, and a graceful shutdown first waits for its tasks and jobs. Any
// goroutine may call it.
func Detach(c Context) Context {
	t := derive(c, nil)
	t.ctx, t.detached = t.loop().outlive(child(c).ctx), true
	return t
}

// outlive returns a context with the loop's lifetime and another's values.
func (l *Loop) outlive(values context.Context) context.Context {
	if d, ok := values.(detached); ok && d.Context == l.root {
		return d
	}
	return detached{l.root, values}
}

type detached struct {
	context.Context
	values context.Context
}

// Value asks the root first, as that is how package context finds what cancels a
// context. The root has no other values.
func (d detached) Value(key any) any {
	if v := d.Context.Value(key); v != nil {
		return v
	}
	return d.values.Value(key)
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
