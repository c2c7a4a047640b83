package loop

import (
	"cmp"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oneloop-go/oneloop/loop/internal/delay"
)

// A meter times turns and bursts. A burst is a task with the microtasks that follow
// it: the stretch for which nothing in the task queue can run. Whoever has the
// baton writes the meter, and others read only its atomics and what mu guards.
type meter struct {
	began     atomic.Int64 // the instant at which this burst's first turn did, or zero
	queued    atomic.Int64 // the instant at which its task joined the queue; zero if it did not
	busy      atomic.Int64 // the total of the bursts that have ended
	arrived   instant      // queued, or else began
	turnBegan instant
	clock     instant // when the last turn ended
	unsettled bool    // the last turn left microtasks

	longest    time.Duration // of this burst's turns
	blamed     *Scope        // has a long turn under the label with the most time in this burst
	blamedTurn time.Duration

	// These are written only if a burst goes on after its first turn, which most do not.
	laterTurns   atomic.Int64
	laterBegan   atomic.Int64 // the instant at which the last of them did
	longestEnded atomic.Int64
	lastBlamed   atomic.Pointer[Scope] // blamed, for the watchdog to name between two turns

	microtasks atomic.Int32 // queued when this turn began

	// mu is held to take a snapshot, and to end a turn or burst that outlasted delay.Floor.
	// So a snapshot counts each of those once, as running or as ended.
	mu        sync.Mutex
	delay     delay.Recorder
	shownBusy time.Duration // the most that a snapshot has shown, so that none shows less
}

// beginTurn is the first thing that a coroutine does with the baton.
func (l *Loop) beginTurn(f *coroutine) {
	m, s := &l.meter, f.scope
	now := l.now()
	m.turnBegan = now
	if m.arrived == 0 {
		m.arrived = now
	}
	if began := instant(m.began.Load()); began == 0 {
		m.began.Store(int64(now))
		l.watchdog.arm()
	} else {
		m.laterTurns.Add(1)
		m.laterBegan.Store(int64(now))
		if f.hasWaited() && now-began >= l.watchdog.threshold/4 {
			s.label.sampleStack(began)
		}
	}

	if n := int32(l.microtasks.Len()); n != m.microtasks.Load() {
		m.microtasks.Store(n)
	}

	ready := max(m.arrived, s.lastTurn)
	s.timing.Waiting += now - ready
	if s.lastTurn != 0 {
		s.timing.Awaiting += ready - s.lastTurn
	}
	l.current.Store(f)
	l.traceRunning(f)
	pprof.SetGoroutineLabels(s.label.profile)
}

// endTurn is the last thing that a coroutine does before it hands the baton on.
func (l *Loop) endTurn(f *coroutine) {
	m, s := &l.meter, f.scope
	pprof.SetGoroutineLabels(f.outsideLabels())

	m.clock = l.now()
	took := m.clock - m.turnBegan
	if took > delay.Floor {
		m.mu.Lock()
		defer m.mu.Unlock()
	}
	l.current.Store(nil)
	s.lastTurn = m.clock
	s.timing.Running += took
	s.label.book(took)
	m.weigh(s, took)
	m.unsettled = l.microtasks.Len() > 0
	if m.unsettled || len(l.callers) > 0 {
		if int64(m.longest) != m.longestEnded.Load() {
			m.longestEnded.Store(int64(m.longest))
		}
		if m.blamed != m.lastBlamed.Load() {
			m.lastBlamed.Store(m.blamed)
		}
	}
}

// weigh keeps track of who is to blame, should this burst become a stall.
func (m *meter) weigh(s *Scope, turn time.Duration) {
	b := s.label
	if began := instant(m.began.Load()); b.burst != began {
		b.burst, b.burstTime = began, 0
	}
	b.burstTime += turn
	m.longest = max(m.longest, turn)
	if m.blamed == nil || b.burstTime > m.blamed.label.burstTime || b == m.blamed.label && turn >= m.blamedTurn {
		m.blamed, m.blamedTurn = s, turn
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
	if m.unsettled { // steps have run since, passing results down a chain of promises
		m.clock = l.now()
	}
	took := m.clock - began
	if took >= l.watchdog.threshold {
		l.watchdog.stallEnded(began, took)
	}
	if m.clock-m.arrived > delay.Floor {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.delay.Record(m.arrived, m.clock)
	}
	m.began.Store(0)
	m.busy.Add(int64(took))
	if m.microtasks.Load() != 0 {
		m.microtasks.Store(0)
	}
	if m.lastBlamed.Load() != nil {
		m.lastBlamed.Store(nil)
		m.laterTurns.Store(0)
		m.longestEnded.Store(0)
	}
	m.longest, m.blamed = 0, nil
}

// arrive moves on to a task that arrived at the given instant, or with zero, to none.
func (m *meter) arrive(next instant) {
	m.arrived = next
	if int64(next) != m.queued.Load() {
		m.queued.Store(int64(next))
	}
}

// running returns the coroutine that has the baton, if one does, and when its turn began.
func (l *Loop) running() (*coroutine, instant) {
	f := l.current.Load()
	began := instant(l.meter.began.Load())
	if f == nil || began == 0 {
		return nil, 0
	}
	return f, max(began, instant(l.meter.laterBegan.Load()))
}

// measure fills in the times of a snapshot, those of the burst in progress included.
func (l *Loop) measure(s *Stats, labels []*Label) {
	m := &l.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	now := l.now()
	s.Uptime = now - 1
	s.Busy = time.Duration(m.busy.Load()) // before began, so that no burst counts twice
	began := instant(m.began.Load())
	if began != 0 {
		s.Blocked = max(now-began, 0)
	}
	m.shownBusy = max(m.shownBusy, s.Busy+s.Blocked)
	s.Busy = m.shownBusy

	if arrived := cmp.Or(instant(m.queued.Load()), began); arrived != 0 {
		m.delay.Record(arrived, now)
	}
	s.Delay = m.delay.Snapshot(s.Uptime)

	for _, b := range labels {
		b.shownTime = max(b.shownTime, time.Duration(b.time.Load()))
	}
	if f, turnBegan := l.running(); f != nil {
		b := f.scope.label
		s.Holder = b.name
		b.shownTime = max(b.shownTime, time.Duration(b.time.Load())+now-turnBegan)
	}
	for _, b := range labels {
		s.Labels = append(s.Labels, LabelStats{
			Name:    b.name,
			Turns:   b.turns.Load(),
			Time:    b.shownTime,
			Longest: time.Duration(b.longest.Load()),
			Stalls:  b.stalls.Load(),
		})
	}
}
