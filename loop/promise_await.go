package loop

import (
	"context"
	"sync/atomic"
)

// Await suspends the running task until p settles, and returns p's result. Other
// tasks run meanwhile; it yields to waiting microtasks even if p has already
// settled. Loop only.
//
// If c is cancelled first, Await returns c's error at once and leaves p alone,
// with one exception. If p is a job that this same task started, not detached,
// and nobody else waits for it, Await cancels the job and waits for its real
// result, so the caller always learns whether a write took place.
func (p *Promise[T]) Await(c Context) (T, error) {
	if err := p.wait(c, "Await"); err != nil {
		var zero T
		return zero, err
	}
	return p.value, p.err
}

// Err is [Promise.Await] for a caller that wants only the error. Loop only.
func (p *Promise[T]) Err(c Context) error {
	_, err := p.Await(c)
	return err
}

// wait returns nil once p has settled, or else why c was cancelled.
func (p *cell) wait(c Context, call string) error {
	f := p.loop.mustHold(call)
	p.addWaiters(f.scope, 1)
	defer p.addWaiters(f.scope, -1)
	p.waitWhile(f, f.waitContext(c))
	if p.current() != Pending {
		return nil
	}
	err := cancellation(f.waitContext(c))
	if !p.isOwnJob(f, c.task()) {
		p.abandon()
		return err
	}
	p.cancelJob(err)
	p.waitWhile(f, context.Background())
	return nil
}

func (p *cell) waitWhile(f *coroutine, ctx context.Context) {
	if p.current() != Pending {
		ctx = context.Background() // nothing is left to cancel
	}
	w := newWaiter(f, ctx)
	reaction := p.subscribe(w.resume)
	w.suspend()
	p.unsubscribe(reaction)
}

func (p *cell) isOwnJob(f *coroutine, waiting *Task) bool {
	return p.isJob && p.creator == f && p.reactions.Len() == 0 &&
		p.owner.scope == waiting.scope && p.owner.detached == waiting.detached
}

// Yield lets every task that is already queued run before the caller goes on. Call
// it between slices of a long computation. It returns c's error if c has been
// cancelled. Loop only.
func Yield(c Context) error {
	l := Of(c)
	f := l.mustHold("Yield")
	w := newWaiter(f, context.Background())
	l.post(turn{coroutine: f})
	w.suspend()
	return cancellation(f.waitContext(c))
}

// A waiter is one suspension of a coroutine. What it waits for races with its
// context, and whichever claims it first puts the coroutine in a queue.
type waiter struct {
	coroutine *coroutine
	ctx       context.Context
	done      <-chan struct{}
	claimed   atomic.Bool
}

// newWaiter asks ctx for its channel now: a panic once the coroutine is in a queue would
// send the baton to a task that has ended.
func newWaiter(f *coroutine, ctx context.Context) *waiter {
	f.prepareWake()
	return &waiter{coroutine: f, ctx: ctx, done: ctx.Done()}
}

// resume queues the coroutine as a microtask. The caller has the baton.
func (w *waiter) resume() {
	if !w.claimed.Swap(true) {
		w.coroutine.scope.label.loop.pushMicrotask(turn{coroutine: w.coroutine})
	}
}

// suspend gives up the baton, and returns with it.
func (w *waiter) suspend() {
	f := w.coroutine
	l := f.scope.label.loop
	if f.extra.onSuspend != nil {
		hook := f.extra.onSuspend
		f.extra.onSuspend = nil
		hook()
	}
	l.mu.Lock()
	l.suspended[w] = struct{}{}
	l.mu.Unlock()

	f.extra.waiting = w
	l.endTurn(f)
	l.traceTurnEnd(f, PlaceAwaiting)
	l.pass()
	select {
	case <-f.extra.wake:
	case <-w.done:
		if !w.claimed.Swap(true) {
			l.post(turn{coroutine: f})
		}
		<-f.extra.wake
	}
	l.beginTurn(f)
	f.extra.waiting = nil

	l.mu.Lock()
	delete(l.suspended, w)
	l.mu.Unlock()
}
