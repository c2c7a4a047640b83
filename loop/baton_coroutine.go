package loop

import (
	"context"
	"sync/atomic"

	"github.com/petermattis/goid"
)

// A coroutine is the goroutine behind a task. Users see only the [Task], which
// closures capture and pass around, and which so says nothing of who is running.
//
// One is part of every request, so it has only what a task needs that never waits.
type coroutine struct {
	scope *Scope
	id    int64           // the goroutine's; written before its first turn
	extra *coroutineExtra // nil until it is needed

	borrowed  bool // the goroutine belongs to a caller of Do or Scope.Run
	queued    bool // it is borrowed, and queued for its first turn
	ended     bool
	runsOn    bool // its awaits outlast the ordinary end of their context
	holds     bool // it holds its task's lifetime itself, having no promise to do so
	cancelled bool // it was given up on, and its scope has ended
}

// coroutineExtra is the rest of a coroutine that has its own goroutine, or has had to wait.
type coroutineExtra struct {
	task      *Task           // what its function is given; nil if the goroutine is borrowed
	start     func()          // runs the task; nil once its goroutine exists
	wake      chan struct{}   // made when it first has to wait
	waiting   *waiter         // its present await
	outside   context.Context // has the profiler labels that it carries between turns; nil for none
	onSuspend func()          // called once, when the task first awaits
	failed    []*cell         // promises that it made, failed and not yet observed
	refused   []refusal       // its jobs that failed as they were started
	claimed   atomic.Bool     // a queued caller of Do either gets its first turn or gives up
}

func (f *coroutine) extras() *coroutineExtra {
	if f.extra == nil {
		f.extra = new(coroutineExtra)
	}
	return f.extra
}

// newCoroutine prepares a task that gets a goroutine at its first turn. Its last
// turn ends with a call to done.
func newCoroutine(c Context, body func(*Task) error, done func(error)) *coroutine {
	both := &struct {
		coroutine coroutine
		extra     coroutineExtra
	}{coroutine{scope: c.task().scope}, coroutineExtra{task: child(c)}}
	f := &both.coroutine
	f.extra = &both.extra
	f.extra.start = func() {
		f.id = goid.Get()
		var err error
		f.run(f.extra.task, body, &err, done, nil)
	}
	return f
}

// newCallback prepares a task whose end nobody waits for.
func newCallback(c Context, f func(*Task)) *coroutine {
	return newCoroutine(c, func(t *Task) error { f(t); return nil }, nil)
}

// runOn makes a new coroutine last beyond the ordinary end of its context.
func (f *coroutine) runOn() *coroutine {
	f.extra.task, f.runsOn, f.holds = forWork(f.extra.task), true, true
	f.extra.task.lifetime().hold()
	return f
}

// settles makes a new coroutine the work behind p, which holds the lifetime for it.
func (f *coroutine) settles(p *cell) *coroutine {
	f.extra.task, f.runsOn, p.task = forWork(f.extra.task), true, f
	return f
}

// adopt binds f to the calling goroutine.
func (f *coroutine) adopt(outside context.Context) {
	f.id, f.borrowed = goid.Get(), true
	if outside != context.Background() {
		f.extras().outside = outside
	}
}

// outsideLabels has the profiler labels that f carries between turns.
func (f *coroutine) outsideLabels() context.Context {
	if f.extra == nil || f.extra.outside == nil {
		return context.Background()
	}
	return f.extra.outside
}

// hasWaited reports whether f has ever had to wait for the baton.
func (f *coroutine) hasWaited() bool { return f.extra != nil && f.extra.wake != nil }

// grant hands f the baton, unless f has stopped waiting for it.
func (f *coroutine) grant() bool {
	switch {
	case f.extra.start != nil:
		start := f.extra.start
		f.extra.start = nil
		go start()
		return true
	case f.queued && f.extra.claimed.Swap(true):
		return false
	}
	f.extra.wake <- struct{}{}
	return true
}

// prepareWake must be called before f is put where it can be granted the baton.
func (f *coroutine) prepareWake() {
	if f.extras().wake == nil {
		f.extra.wake = make(chan struct{}, 1)
	}
}

// awaitFirstTurn waits in the task queue for the first turn of a borrowed goroutine.
func (f *coroutine) awaitFirstTurn(ctx context.Context) error {
	l := f.scope.label.loop
	f.prepareWake()
	f.queued = true
	since := l.now()
	l.post(turn{coroutine: f})
	if done := ctx.Done(); done == nil {
		<-f.extra.wake
	} else {
		select {
		case <-f.extra.wake:
		case <-done:
			if !f.extra.claimed.Swap(true) {
				l.withdraw(f, since)
				return cancellation(ctx)
			}
			<-f.extra.wake
		}
	}
	f.queued = false
	err := cancellation(ctx)
	if err != nil { // it ended just ahead of the turn
		l.traceEnd(f)
		l.pass()
	}
	return err
}

// run runs a whole task on a goroutine that has just got the baton, and gives
// the baton up however the task ends. The watchdog knows a task's stack by this
// frame.
func (f *coroutine) run(t *Task, body func(*Task) error, err *error, done func(error), timing *Timing) {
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
		l.leave(f, timing)
	}()
	*err = body(t)
	returned = true
}

// call runs callee at once, and returns when callee first awaits or ends.
func (f *coroutine) call(callee *coroutine) {
	l := f.scope.label.loop
	f.prepareWake()
	l.callers = append(l.callers, f)
	l.endTurn(f)
	l.traceCalling(f)
	callee.grant()
	<-f.extra.wake
	l.beginTurn(f)
}

// holder returns the calling goroutine's coroutine if it has the baton.
func (l *Loop) holder() *coroutine {
	if f := l.current.Load(); f != nil && f.id == goid.Get() {
		return f
	}
	return nil
}

func (l *Loop) mustHold(call string) *coroutine {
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
