package loop

import (
	"context"
	"sync/atomic"

	"github.com/petermattis/goid"
)

// A fiber is the goroutine behind a task. Users see only the [Task], which
// closures capture and pass around, and which so says nothing of who is running.
type fiber struct {
	scope   *Scope
	task    *Task           // what its function is given; nil for a guest
	waiting *waiter         // its present await
	id      int64           // the goroutine's; written before its first turn
	wake    chan struct{}   // made when it first has to wait
	start   func()          // runs the task; nil once its goroutine exists
	outside context.Context // has the profiler labels that it wears between turns
	extra   *fiberExtra
	claimed atomic.Bool // a queued guest either gets its first turn or gives up
	guest   bool        // the goroutine belongs to a caller of Do
	fresh   bool        // a guest that is queued for its first turn
	ended   bool

	runsOn    bool // its awaits outlast the ordinary end of their context
	holds     bool // it holds its task's lifetime itself, having no promise to do so
	cancelled bool // it was given up on, and its scope has ended
}

// fiberExtra holds what few fibers need, so that a plain request stays small.
type fiberExtra struct {
	onSuspend func()  // called once, when the task first awaits
	failed    []*cell // promises that it made, failed and not yet observed
}

func (f *fiber) extras() *fiberExtra {
	if f.extra == nil {
		f.extra = new(fiberExtra)
	}
	return f.extra
}

// newFiber prepares a task that gets a goroutine at its first turn. Its last
// turn ends with a call to done.
func newFiber(c Context, body func(*Task) error, done func(error)) *fiber {
	f := &fiber{scope: c.task().scope, task: child(c), outside: context.Background()}
	f.start = func() {
		f.id = goid.Get()
		var err error
		f.run(f.task, body, &err, done)
	}
	return f
}

// newCallback prepares a task whose end nobody waits for.
func newCallback(c Context, f func(*Task)) *fiber {
	return newFiber(c, func(t *Task) error { f(t); return nil }, nil)
}

// runOn makes a new fiber last beyond the ordinary end of its context.
func (f *fiber) runOn() *fiber {
	f.task, f.runsOn, f.holds = forWork(f.task), true, true
	f.task.lifetime().hold()
	return f
}

// settles makes a new fiber the work behind p, which holds the lifetime for it.
func (f *fiber) settles(p *cell) *fiber {
	f.task, f.runsOn, p.task = forWork(f.task), true, f
	return f
}

// adopt binds f to the calling goroutine.
func (f *fiber) adopt(outside context.Context) {
	f.id, f.guest, f.outside = goid.Get(), true, outside
}

// grant hands f the baton, unless f has stopped waiting for it.
func (f *fiber) grant() bool {
	switch {
	case f.start != nil:
		start := f.start
		f.start = nil
		go start()
		return true
	case f.fresh && f.claimed.Swap(true):
		return false
	}
	f.wake <- struct{}{}
	return true
}

// listen must be called before f is put where it can be granted the baton.
func (f *fiber) listen() {
	if f.wake == nil {
		f.wake = make(chan struct{}, 1)
	}
}

// queueUp waits in the task queue for a guest's first turn.
func (f *fiber) queueUp(patience context.Context) error {
	l := f.scope.label.loop
	f.listen()
	f.fresh = true
	queued := l.now()
	l.post(turn{fiber: f})
	if done := patience.Done(); done == nil {
		<-f.wake
	} else {
		select {
		case <-f.wake:
		case <-done:
			if !f.claimed.Swap(true) {
				l.withdraw(f, queued)
				return cancellation(patience)
			}
			<-f.wake
		}
	}
	f.fresh = false
	err := cancellation(patience)
	if err != nil { // it ended just ahead of the turn
		l.traceEnd(f)
		l.pass()
	}
	return err
}

// run runs a whole task on a goroutine that has just got the baton, and gives
// the baton up however the task ends. The watchdog knows a task's stack by this
// frame.
func (f *fiber) run(t *Task, body func(*Task) error, err *error, done func(error)) {
	l := t.loop()
	l.beginTurn(f)
	returned := false
	defer func() {
		if !returned {
			*err = Panicked(t, recover())
		}
		if done != nil {
			done(*err)
		}
		if f.holds {
			t.lifetime().release()
		}
		l.leave(f)
	}()
	*err = body(t)
	returned = true
}

// call runs callee at once, and returns when callee first awaits or ends.
func (f *fiber) call(callee *fiber) {
	l := f.scope.label.loop
	f.listen()
	l.callers = append(l.callers, f)
	l.endTurn(f)
	if tr := l.tracer.Load(); tr != nil {
		tr.movedByHolder(f, PlaceCalling)
	}
	callee.grant()
	<-f.wake
	l.beginTurn(f)
}

// holder returns the calling goroutine's fiber if it has the baton.
func (l *Loop) holder() *fiber {
	if f := l.current.Load(); f != nil && f.id == goid.Get() {
		return f
	}
	return nil
}

func (l *Loop) mustHold(call string) *fiber {
	f := l.holder()
	if f == nil {
		panic(offLoop("loop: " + call))
	}
	return f
}

// MustHold panics unless the calling goroutine is on c's loop. A package that
// keeps state on the loop calls it first, with the name of its own function.
func MustHold(c Context, call string) {
	if !Of(c).Held() {
		panic(offLoop(call))
	}
}

func offLoop(call string) string {
	return call + " was called off the loop: from a worker job, a go statement or an off-loop route. " +
		"Return the value from the job and await it, or come in through Loop.Do or loop.Post"
}
