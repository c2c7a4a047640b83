package loop

import (
	"container/list"
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// State says whether a promise has settled, and how.
type State int32

// A promise starts Pending, and changes state at most once.
const (
	Pending State = iota
	Fulfilled
	Rejected
)

// String returns "pending", "fulfilled" or "rejected".
func (s State) String() string { return [...]string{"pending", "fulfilled", "rejected"}[s] }

// A Promise is a value or an error that may not be there yet. Any number of tasks
// may await it. If it fails and nobody observes that, the failure is reported to
// [Options.OnFailure].
//
// A pending promise keeps what [Then], [Catch] and [ToCallback] have attached to it,
// and any [All] or [Race] that is still undecided, even once their contexts have
// ended. A cancelled Await or [Join] leaves nothing behind.
type Promise[T any] struct {
	cell
	value T
}

// Void is the value of a promise that only succeeds or fails.
type Void = struct{}

// A Waiter is a promise of any type.
type Waiter interface {
	State() State
	base() *cell
}

// A cell is the part of a promise that does not depend on its type. Whoever has
// the baton owns all of it but state.
type cell struct {
	state     atomic.Int32
	observed  bool // no failure is to be reported, even with no reaction left
	timedOut  bool // a waiter left after the owner's context had ended
	err       error
	loop      *Loop
	reactions list.List // of func(), each of which queues a microtask

	// These say whether its work has been given up on.
	awaited bool
	givenUp bool
	waiters int32

	// These are dropped once nothing can need them, as they keep a whole request alive.
	owner     *Task
	creator   *coroutine
	cancelJob context.CancelCauseFunc // set if the promise stands for a job or a callback
	isJob     bool
	task      *coroutine // the async function that will settle it
	life      *lifetime  // that its work holds, unless it has been given up on
	sources   []*cell    // the promises that it is waiting for

	overdue *time.Timer // reports a failure that stays unobserved
}

func newPromise[T any](c Context, call string) *Promise[T] {
	t := c.task()
	p := new(Promise[T])
	p.loop, p.owner = t.loop(), t
	p.creator = p.loop.mustHold(call)
	return p
}

// NewPromise returns a pending promise and the function that settles it: with the
// error if that is not nil, else with the value. Only its first call counts. Both
// are loop only; see [FromCallback] for a promise that another goroutine settles.
func NewPromise[T any](c Context) (p *Promise[T], settle func(T, error)) {
	p = newPromise[T](c, "NewPromise")
	return p, func(v T, err error) {
		p.loop.mustHold("a promise's settle function")
		p.settle(v, err)
	}
}

// Resolve returns a promise that is already fulfilled with v. Loop only.
func Resolve[T any](c Context, v T) *Promise[T] {
	p := newPromise[T](c, "Resolve")
	p.settle(v, nil)
	return p
}

// Reject returns a promise that has already failed with err, which must not be
// nil. Loop only.
func Reject[T any](c Context, err error) *Promise[T] {
	if err == nil {
		panic("loop: Reject needs an error")
	}
	p := newPromise[T](c, "Reject")
	p.fail(err)
	return p
}

// State returns the promise's state. Any goroutine may call it.
func (p *Promise[T]) State() State { return p.current() }

// String shows the state, and the value or error. Loop only once p has settled,
// if its value is shared.
func (p *Promise[T]) String() string {
	switch p.State() {
	case Fulfilled:
		return fmt.Sprintf("fulfilled: %v", p.value)
	case Rejected:
		return fmt.Sprintf("rejected: %v", p.err)
	default:
		return "pending"
	}
}

func (p *Promise[T]) base() *cell { return &p.cell }

func (p *Promise[T]) settle(v T, err error) {
	if p.State() == Pending {
		p.value = v
		p.finish(err)
	}
}

func (p *cell) current() State { return State(p.state.Load()) }

func (p *cell) fail(err error) {
	if p.current() == Pending {
		p.finish(err)
	}
}

func (p *cell) finish(err error) {
	p.err = err
	p.observed = p.observed || p.reactions.Len() > 0
	if err == nil {
		p.state.Store(int32(Fulfilled))
	} else {
		p.state.Store(int32(Rejected))
	}
	for p.reactions.Len() > 0 {
		p.reactions.Remove(p.reactions.Front()).(func())()
	}
	p.letGo()
	if p.observed || !p.worthReporting() {
		p.dismiss()
	} else {
		p.loop.track(p)
	}
}

// subscribe calls react when p settles, or now if it has. It returns nil, or what
// unsubscribe takes.
func (p *cell) subscribe(react func()) *list.Element {
	if p.current() == Pending {
		return p.reactions.PushBack(react)
	}
	p.dismiss()
	react()
	return nil
}

func (p *cell) unsubscribe(reaction *list.Element) {
	if reaction != nil {
		p.reactions.Remove(reaction)
	}
}

// abandon notes that a cancelled waiter has left. It has not observed p: if p goes on
// to fail, that is still news.
func (p *cell) abandon() {
	if p.current() == Pending && p.owner.Err() != nil {
		p.timedOut = true
	}
}

// after runs step as a microtask once p has settled.
func (p *cell) after(step func()) *list.Element {
	return p.subscribe(func() { p.loop.pushMicrotask(turn{step: step}) })
}

// dismiss lets go of a settled promise that needs no report, or no further one.
func (p *cell) dismiss() {
	if p.overdue != nil {
		p.overdue.Stop()
	}
	p.observed, p.creator, p.cancelJob, p.overdue = true, nil, nil, nil
	if p.sources == nil {
		p.owner = nil
	}
}
