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

// spins bounds how long a newcomer watches the baton before it queues. Most
// turns end sooner than a goroutine can be parked and woken.
const spins = 2000

// A turn is an entry in a queue: a fiber to start or resume, or else a step of
// the loop's own bookkeeping, which runs no user code and so needs no goroutine.
type turn struct {
	fiber   *fiber
	step    func()
	about   any // what a trace knows a step by
	arrived instant
}

// next chooses who gets the baton. If nobody wants it, next frees it.
func (l *Loop) next() (turn, bool) {
	if caller, ok := l.popCaller(); ok { // its async function has suspended or ended
		return caller, true
	}
	if microtask, ok := l.microtasks.pop(); ok { // the oldest promise reaction
		return microtask, true
	}
	l.endBurst()
	return l.popTask() // the oldest request, due timer or finished job
}

// pass gives up the baton, and reports whether a fiber took it.
func (l *Loop) pass() bool {
	for {
		next, ok := l.next()
		switch {
		case !ok:
			l.quiet.raise()
			return false
		case next.step != nil:
			l.runStep(next)
		case next.fiber.grant():
			return true
		default:
			l.traceEnd(next.fiber) // it has stopped waiting
		}
	}
}

func (l *Loop) runStep(t turn) {
	tr := l.tracer.Load()
	if tr == nil {
		t.step()
		return
	}
	tr.movedByHolder(t.key(), PlaceRunning)
	t.step()
	tr.turnEnded(t.key(), PlaceDone)
}

// pushMicrotask needs the baton.
func (l *Loop) pushMicrotask(t turn) {
	if tr := l.tracer.Load(); tr != nil {
		tr.movedByHolder(t.key(), PlaceMicrotasks)
	}
	l.microtasks.push(t)
}

func (l *Loop) popCaller() (turn, bool) {
	last := len(l.callers) - 1
	if last < 0 {
		return turn{}, false
	}
	caller := l.callers[last]
	l.callers[last] = nil
	l.callers = l.callers[:last]
	return turn{fiber: caller}, true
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
	task, _ := l.tasks.pop() // batonWanted is only ever set beside a push
	if l.tasks.len() == 0 {
		l.baton.Store(batonHeld)
	}
	l.meter.arrive(task.arrived)
	return task, true
}

// enqueue adds a task while l.mu is held. If it returns true, the loop was idle:
// the caller now has the baton, and must pass it once it has unlocked.
func (l *Loop) enqueue(t turn) (mustPass bool) {
	t.arrived = l.now()
	if tr := l.tracer.Load(); tr != nil {
		tr.moved(t.key(), PlaceTasks)
	}
	l.tasks.push(t)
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

// withdraw puts a blank in the place of a fiber that has stopped waiting, so that the queue of a stalled
// loop does not keep its request alive. The fiber joined at the given instant or later.
func (l *Loop) withdraw(f *fiber, queued instant) {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := sort.Search(l.tasks.len(), func(i int) bool { return l.tasks.at(i).arrived >= queued })
	for i := first; i < l.tasks.len(); i++ {
		if task := l.tasks.at(i); task.fiber == f {
			task.fiber = &fiber{scope: &l.main, fresh: true}
			task.fiber.claimed.Store(true)
			if tr := l.tracer.Load(); tr != nil {
				tr.replace(f, task.fiber)
			}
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

// enter runs body as a task on the calling goroutine. The wait for its first
// turn ends early with patience, whose profiler labels the goroutine gets back.
func (l *Loop) enter(f *fiber, t *Task, patience context.Context, body func(*Task) error) (err error) {
	if l.closed.Load() {
		return ErrClosed
	}
	f.adopt(patience)
	if !l.grab() {
		if l.Held() {
			panic(doOnLoop)
		}
		if err := f.queueUp(patience); err != nil {
			return err
		}
	}
	if l.closed.Load() { // it closed during the wait
		l.traceEnd(f)
		l.pass()
		return ErrClosed
	}
	f.run(t, body, &err, nil)
	return err
}

// leave ends a fiber's last turn.
func (l *Loop) leave(f *fiber) {
	l.retire(f)
	l.endTurn(f)
	l.traceEnd(f)
	if l.pass() && f.guest {
		// The new holder is next in line on this goroutine's processor. Let it
		// run, or the whole loop waits while this goroutine writes a response.
		runtime.Gosched()
	}
}
