package loop

import (
	"context"
	"errors"
	"time"
)

// A Timer is a callback that [After] or [Every] has scheduled. While it is
// pending, the loop counts as busy.
type Timer struct {
	loop    *Loop
	alarm   alarm
	unwatch func() bool
	held    *lifetime // nil for a repeating timer
	stopped bool      // guarded by Loop.mu
}

// Sleep suspends the running task for d, and at least 1 ms, while other tasks
// run. Cancelling c ends the sleep. It returns c's error if c has been cancelled by
// the time the task resumes. Loop only.
func Sleep(c Context, d time.Duration) error {
	l := Of(c)
	f := l.mustHold("Sleep")
	w := newWaiter(f, f.waitContext(c))
	a := &alarm{step: w.resume, scope: w.coroutine.scope}
	l.mu.Lock()
	l.setAlarm(a, d)
	l.mu.Unlock()

	w.suspend()
	l.mu.Lock()
	l.clearAlarm(a)
	l.mu.Unlock()
	return cancellation(f.waitContext(c))
}

// After runs f as a task once d, and at least 1 ms, has passed. Timers fire by
// deadline, then by creation. The timer outlives its request; cancelling c stops
// it. Loop only.
func After(c Context, d time.Duration, f func(*Task)) *Timer {
	l := Of(c)
	l.mustHold("After")
	work := forWork(c)
	life := work.lifetime()
	life.hold()
	if errors.Is(context.Cause(work), errEnded) {
		work.scope.report(ErrTimerDropped)
	}
	return l.startTimer(work, life, d, f, func(tm *Timer) {
		life.hold() // from the timer's end until its callback has one
		defer life.release()
		if tm.Stop() && work.Err() == nil {
			tm.fire(newCallback(work, f).runOn())
		}
	})
}

// Every is [After], again and again until the timer is stopped or c ends. Each wait of d
// starts when f returns or first awaits. Runs never overlap: a tick that finds
// the previous run still awaiting is skipped. Loop only.
func Every(c Context, d time.Duration, f func(*Task)) *Timer {
	l := Of(c)
	l.mustHold("Every")
	running := false
	return l.startTimer(c, nil, d, f, func(tm *Timer) {
		if tm.isStopped() || c.Err() != nil {
			return
		}
		if running {
			tm.rearm(d)
			return
		}
		running = true
		awaited := false
		run := newCoroutine(c, func(t *Task) error { f(t); return nil }, func(error) {
			if running = false; !awaited {
				tm.rearm(d)
			}
		})
		run.extras().onSuspend = func() {
			awaited = true
			tm.rearm(d)
		}
		tm.fire(run)
	})
}

func (l *Loop) startTimer(c Context, held *lifetime, d time.Duration, f func(*Task), due func(*Timer)) *Timer {
	tm := &Timer{loop: l, held: held, alarm: alarm{scope: c.task().scope, callback: f}}
	tm.alarm.step = func() { due(tm) }
	ctx := child(c)
	_ = ctx.Done() // may call an Origin, which must not happen under the lock

	l.mu.Lock()
	defer l.mu.Unlock()
	tm.unwatch = context.AfterFunc(ctx, func() { tm.Stop() })
	l.timers.add(tm)
	l.setAlarm(&tm.alarm, d)
	return tm
}

// fire gives the rest of a due timer's turn to its callback: no microtask is ahead of it.
func (tm *Timer) fire(callback *coroutine) {
	tm.loop.traceReplaced(&tm.alarm, callback)
	tm.loop.microtasks.Push(turn{coroutine: callback})
}

// Stop keeps the timer from firing again, even if it is already due, and reports
// whether it was still pending. Any goroutine may call it.
func (tm *Timer) Stop() bool {
	l := tm.loop
	l.mu.Lock()
	stopped := tm.stop()
	l.mu.Unlock()
	l.quiet.raise()
	return stopped
}

// StopTimers stops every timer that [After] and [Every] have made so far. Tasks
// in [Sleep] are not disturbed. A request's one-shot timer is reported, as [ErrTimerDropped].
func (l *Loop) StopTimers() {
	var dropped []*Scope
	l.mu.Lock()
	for tm := range l.timers.live {
		if tm.held != nil && tm.alarm.scope.origin != nil && !l.closed.Load() {
			dropped = append(dropped, tm.alarm.scope)
		}
		tm.stop()
	}
	l.mu.Unlock()
	for _, scope := range dropped {
		scope.report(ErrTimerDropped)
	}
	l.quiet.raise()
}

// stop needs Loop.mu.
func (tm *Timer) stop() bool {
	if tm.stopped {
		return false
	}
	tm.stopped = true
	tm.unwatch()
	tm.loop.clearAlarm(&tm.alarm)
	delete(tm.loop.timers.live, tm)
	if tm.held != nil {
		tm.held.release()
	}
	return true
}

func (tm *Timer) isStopped() bool {
	tm.loop.mu.Lock()
	defer tm.loop.mu.Unlock()
	return tm.stopped
}

func (tm *Timer) rearm(d time.Duration) {
	tm.loop.mu.Lock()
	defer tm.loop.mu.Unlock()
	if !tm.stopped {
		tm.loop.setAlarm(&tm.alarm, d)
	}
}
