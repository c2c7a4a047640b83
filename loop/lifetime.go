package loop

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// errEnded is why a lifetime that ended in the ordinary way cancels what is left in it.
var errEnded = fmt.Errorf("loop: the request or call that it belongs to has ended (%w)", context.Canceled)

// A lifetime belongs to a scope, a [WithTimeout] or a [WithCancel], and decides how long the work
// started under it lasts. Lifetimes form a tree, whose root is the loop's own.
//
// A lifetime can finish in two ways. Aborting it cancels everything in it. Ending it cancels only
// its public context, on which listeners, repeating timers and streams depend. Jobs, async tasks and
// one-shot timers run under a second context, and each holds the lifetime: an ended lifetime is
// aborted when the last of them lets go.
//
// Any goroutine may call its methods. Loop.lifetimes guards what changes, and is taken after Loop.mu.
type lifetime struct {
	loop   *Loop
	parent *lifetime

	public, work             context.Context // work has no values
	cancelPublic, cancelWork context.CancelCauseFunc
	expiry                   expiry // the parent of work

	deadline time.Time // its own, or zero
	timer    *time.Timer
	outlived atomic.Bool // the handler that it was made for has returned
	ended    atomic.Bool
	watched  atomic.Bool // its scope's origin has been told

	aborted  bool
	holds    int // its own and its descendants'
	children map[*lifetime]struct{}

	// These are for a scope's lifetime. Whoever has the baton owns the map.
	givenUp    map[*cell]struct{}
	hasGivenUp atomic.Bool
}

// newLifetime returns one that is not yet in the tree.
func newLifetime(l *Loop, parent *lifetime, public context.Context) *lifetime {
	life := &lifetime{loop: l, parent: parent}
	life.public, life.cancelPublic = context.WithCancelCause(public)
	life.work, life.cancelWork = context.WithCancelCause(&life.expiry)
	return life
}

// join adds life to the tree, unless it has been aborted already: nothing would take it out again.
func (life *lifetime) join() {
	life.loop.lifetimes.Lock()
	defer life.loop.lifetimes.Unlock()
	if life.aborted {
		return
	}
	parent := life.parent
	if parent.aborted {
		life.abortLocked(context.Cause(parent.work))
		return
	}
	if parent.children == nil {
		parent.children = map[*lifetime]struct{}{}
	}
	parent.children[life] = struct{}{}
}

// hold keeps life and its ancestors from being aborted by an ordinary end, until release.
func (life *lifetime) hold() { life.addHolds(1) }

func (life *lifetime) release() { life.addHolds(-1) }

func (life *lifetime) addHolds(n int) {
	if life.parent == nil { // the loop's own never ends, and an aborted one has no more to lose
		return
	}
	life.loop.lifetimes.Lock()
	defer life.loop.lifetimes.Unlock()
	for ; life.parent != nil; life = life.parent {
		if life.holds += n; life.holds == 0 && life.ended.Load() {
			life.abortLocked(errEnded)
		}
	}
}

// end finishes life in the ordinary way, and reports whether work runs on.
func (life *lifetime) end(cause error) (runsOn bool) {
	if life.parent == nil {
		return false
	}
	life.loop.lifetimes.Lock()
	defer life.loop.lifetimes.Unlock()
	if life.isCancelled() {
		life.abortLocked(context.Cause(life.public))
	}
	life.ended.Store(true)
	life.cancelPublic(cause)
	if life.holds == 0 {
		life.abortLocked(errEnded)
	}
	return !life.aborted
}

// isCancelled reports whether the public context is over, and not because of an ordinary end. The
// work's context follows it a moment later if the cause is a deadline or the caller of Do.
func (life *lifetime) isCancelled() bool {
	if life.public.Err() == nil {
		return false
	}
	for ; life != nil; life = life.parent {
		if life.ended.Load() {
			return false
		}
	}
	return true
}

// abort cancels everything in life.
func (life *lifetime) abort(cause error) {
	life.loop.lifetimes.Lock()
	defer life.loop.lifetimes.Unlock()
	life.abortLocked(cause)
}

func (life *lifetime) abortLocked(cause error) {
	if life.aborted {
		return
	}
	life.aborted = true
	life.cancelPublic(cause)
	if cause == context.DeadlineExceeded { //nolint:errorlint // as a cause, anything else is a cancellation
		life.expiry.fire()
	}
	life.cancelWork(cause)
	if life.timer != nil {
		life.timer.Stop()
	}
	for child := range life.children {
		child.abortLocked(cause)
	}
	if life.parent != nil {
		delete(life.parent.children, life)
	}
}

// expireAt aborts life at a deadline, which its public context must have too.
func (life *lifetime) expireAt(deadline time.Time) {
	life.deadline = deadline
	life.loop.lifetimes.Lock()
	defer life.loop.lifetimes.Unlock()
	life.timer = time.AfterFunc(time.Until(deadline), func() {
		<-life.public.Done() // due as well; it must fail with its own error
		if life.hasDeadline() {
			life.abort(context.DeadlineExceeded)
		}
	})
}

// hasDeadline is false once a limit on a handler has been met.
func (life *lifetime) hasDeadline() bool {
	return !life.deadline.IsZero() && (!life.outlived.Load() || !life.ended.Load())
}

// An expiry is how a context of package context comes to fail with DeadlineExceeded at a time of our
// choosing. That package passes its one child's cancellation to AfterFunc.
type expiry struct {
	fired  atomic.Bool
	cancel func()
}

var neverDone = make(chan struct{})

func (e *expiry) Deadline() (time.Time, bool) { return time.Time{}, false }
func (e *expiry) Done() <-chan struct{}       { return neverDone }
func (e *expiry) Value(any) any               { return nil }

func (e *expiry) Err() error {
	if e.fired.Load() {
		return context.DeadlineExceeded
	}
	return nil
}

func (e *expiry) AfterFunc(cancel func()) (stop func() bool) {
	e.cancel = cancel
	return func() bool { return false }
}

func (e *expiry) fire() {
	e.fired.Store(true)
	e.cancel()
}

// A workContext ends with a lifetime's work, and has another context's values.
type workContext struct {
	life   *lifetime
	values context.Context
}

func (w workContext) Done() <-chan struct{} { return w.life.work.Done() }
func (w workContext) Err() error            { return w.life.work.Err() }

func (w workContext) Deadline() (earliest time.Time, ok bool) {
	for life := w.life; life != nil; life = life.parent {
		if life.hasDeadline() && (!ok || life.deadline.Before(earliest)) {
			earliest, ok = life.deadline, true
		}
	}
	return earliest, ok
}

// Value asks the lifetime first, as that is how package context finds what cancels a context.
func (w workContext) Value(key any) any {
	if v := w.life.work.Value(key); v != nil {
		return v
	}
	return w.values.Value(key)
}
