package loop

import (
	"cmp"
	"runtime/pprof"
	"sync/atomic"
	"time"
)

// A meter times turns and bursts. A burst is a task with the microtasks that follow
// it: the stretch for which nothing in the task queue can run. Whoever has the
// baton writes the meter, and others read only its atomics.
type meter struct {
	began     atomic.Int64 // the instant at which this burst's first turn did, or zero
	busy      atomic.Int64 // the total of the bursts that have ended
	arrived   instant      // when this burst's task joined the queue; zero if it did not
	turnBegan instant
	clock     instant // when the last turn ended

	longest time.Duration // of this burst's turns
	hog     *Scope        // whose that was

	microtasks atomic.Int32 // queued when this turn began
	delay      delayRecorder
}

// beginTurn is the first thing that a fiber does with the baton.
func (l *Loop) beginTurn(f *fiber) {
	m, s := &l.meter, f.scope
	now := l.now()
	m.turnBegan = now
	if m.arrived == 0 {
		m.arrived = now
	}
	if m.began.Load() == 0 {
		m.began.Store(int64(now))
		l.watchdog.arm()
	}

	if n := int32(l.microtasks.len()); n != m.microtasks.Load() {
		m.microtasks.Store(n)
	}

	ready := max(m.arrived, s.lastTurn)
	s.timing.Waiting += now - ready
	if s.lastTurn != 0 {
		s.timing.Awaiting += ready - s.lastTurn
	}
	l.current.Store(f)
	if tr := l.tracer.Load(); tr != nil {
		tr.movedByHolder(f, PlaceRunning)
	}
	pprof.SetGoroutineLabels(s.label.profile)
}

// endTurn is the last thing that a fiber does before it hands the baton on.
func (l *Loop) endTurn(f *fiber) {
	m, s := &l.meter, f.scope
	pprof.SetGoroutineLabels(f.outside)
	l.current.Store(nil)

	m.clock = l.now()
	took := m.clock - m.turnBegan
	s.lastTurn = m.clock
	s.timing.Running += took
	s.label.book(took)
	if took >= m.longest {
		m.longest, m.hog = took, s
	}
}

// endBurst runs each time that the microtask queue is found empty.
func (l *Loop) endBurst() {
	if len(l.unobserved) > 0 {
		l.reportUnobserved()
	}
	m := &l.meter
	began := instant(m.began.Load())
	if began == 0 {
		return
	}
	took := m.clock - began
	if took >= l.watchdog.threshold {
		l.watchdog.stallEnded(m.hog, began, took)
	}
	m.began.Store(0)
	m.busy.Add(int64(took))
	if m.microtasks.Load() != 0 {
		m.microtasks.Store(0)
	}
	m.longest, m.hog = 0, nil
}

// arrive moves on to a task that arrived at the given instant, or with zero, to none.
//
// Anything that had come between the previous task and this one would have waited
// until the previous burst ended. That gives the loop's delay for every moment of
// that stretch exactly, with no probe.
func (m *meter) arrive(next instant) {
	if m.arrived != 0 && m.clock-m.arrived > delayFloor {
		m.delay.record(m.clock-cmp.Or(next, m.clock), m.clock-m.arrived)
	}
	m.arrived = next
}
