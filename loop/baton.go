package loop

import (
	"context"
	"runtime"
	"sort"
)

// The states of Loop.baton. Moves to and from batonWanted need Loop.mu; the
// other two are one compare-and-swap each, which is all that an uncontended
// turn pays.
const (
	batonFree   = iota
	batonHeld   // and the task queue is empty
	batonWanted // held, and tasks are queued
)

// spins bounds how long an arriving task watches the baton before it queues. Most
// turns end sooner than a goroutine can be parked and woken.
const spins = 2000

// A turn is an entry in a queue: a coroutine to start or resume, or else a step of
// the loop's own bookkeeping, which runs no user code and so needs no goroutine.
type turn struct {
	coroutine *coroutine
	step      func()
	about     any // what a trace knows a step by
	arrived   instant
}

// next chooses who gets the baton. If nobody wants it, next frees it.
func (l *Loop) next() (turn, bool) {
	if caller, ok := l.popCaller(); ok { // its async function has suspended or ended
		return caller, true
	}
	if microtask, ok := l.microtasks.Pop(); ok { // the oldest promise reaction
		return microtask, true
	}
	l.endBurst()
	return l.popTask() // the oldest request, due timer or finished job
}

// pass gives up the baton, and reports whether a coroutine took it.
func (l *Loop) pass() bool {
	for {
		next, ok := l.next()
		switch {
		case !ok:
			l.quiet.raise()
			return false
		case next.step != nil:
			l.traceStep(&next)
			next.step()
			l.traceStepEnd(&next)
		case next.coroutine.grant():
			return true
		default:
			l.traceEnd(next.coroutine) // it has stopped waiting
		}
	}
}

// pushMicrotask needs the baton.
func (l *Loop) pushMicrotask(t turn) {
	l.traceMicrotask(&t)
	l.microtasks.Push(t)
}

func (l *Loop) popCaller() (turn, bool) {
	last := len(l.callers) - 1
	if last < 0 {
		return turn{}, false
	}
	caller := l.callers[last]
	l.callers[last] = nil
	l.callers = l.callers[:last]
	return turn{coroutine: caller}, true
}

// popTask takes the oldest task, or frees the baton if there is none.
func (l *Loop) popTask() (turn, bool) {
	if l.baton.Load() == batonHeld {
		l.meter.arrive(0)
		if l.baton.CompareAndSwap(batonHeld, batonFree) {
			return turn{}, false
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	task, _ := l.tasks.Pop() // batonWanted is only ever set beside a push
	if l.tasks.Len() == 0 {
		l.baton.Store(batonHeld)
	}
	l.meter.arrive(task.arrived)
	return task, true
}

// enqueue adds a task while l.mu is held. If it returns true, the loop was idle:
// the caller now has the baton, and must pass it once it has unlocked.
func (l *Loop) enqueue(t turn) (mustPass bool) {
	t.arrived = l.now()
	l.traceTask(&t)
	l.tasks.Push(t)
	return l.baton.Swap(batonWanted) == batonFree
}

// post adds a task from any goroutine.
func (l *Loop) post(t turn) {
	l.mu.Lock()
	l.postAndUnlock(t)
}

// postAndUnlock is post for a caller that already holds l.mu.
func (l *Loop) postAndUnlock(t turn) {
	mustPass := l.enqueue(t)
	l.mu.Unlock()
	if mustPass {
		l.pass()
	}
}

// withdraw puts a placeholder in the place of a coroutine that has stopped waiting, so that the queue of a stalled
// loop does not keep its request alive. The coroutine joined at the given instant or later.
func (l *Loop) withdraw(f *coroutine, queued instant) {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := sort.Search(l.tasks.Len(), func(i int) bool { return l.tasks.At(i).arrived >= queued })
	for i := first; i < l.tasks.Len(); i++ {
		if task := l.tasks.At(i); task.coroutine == f {
			task.coroutine = &coroutine{scope: &l.main, queued: true}
			task.coroutine.extras().claimed.Store(true)
			l.traceReplaced(f, task.coroutine)
			return
		}
	}
}

// grab takes the baton if it is free, or comes free in a moment, and nobody is
// queued for it.
func (l *Loop) grab() bool {
	for range spins {
		switch l.baton.Load() {
		case batonFree:
			if l.baton.CompareAndSwap(batonFree, batonHeld) {
				return true
			}
		case batonWanted:
			return false
		}
	}
	return false
}

// enter runs body as a task on the calling goroutine. It stops waiting for its first
// turn when ctx is cancelled. Between turns the goroutine has ctx's profiler labels.
func (l *Loop) enter(f *coroutine, t *Task, ctx context.Context, body func(*Task) error, timing *Timing) (err error) {
	if l.closed.Load() {
		return ErrClosed
	}
	f.adopt(ctx)
	if !l.grab() {
		if l.Held() {
			panic(doOnLoop)
		}
		if err := f.awaitFirstTurn(ctx); err != nil {
			return err
		}
	}
	if l.closed.Load() { // it closed during the wait
		l.traceEnd(f)
		l.pass()
		return ErrClosed
	}
	f.run(t, body, &err, nil, timing)
	return err
}

// leave ends a coroutine's last turn, and copies its scope's times to timing unless that is nil.
func (l *Loop) leave(f *coroutine, timing *Timing) {
	l.retire(f)
	l.endTurn(f)
	if timing != nil {
		*timing = f.scope.timing
	}
	l.traceEnd(f)
	if l.pass() && f.borrowed {
		// The new holder is next in line on this goroutine's processor. Let it
		// run, or the whole loop waits while this goroutine writes a response.
		runtime.Gosched()
	}
}
