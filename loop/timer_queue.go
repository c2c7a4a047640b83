package loop

import (
	"container/heap"
	"math"
	"time"
)

// timers is the loop's one timer queue. Loop.mu guards it.
type timers struct {
	alarms alarms
	serial uint64
	clock  *time.Timer // set for the earliest alarm
	live   map[*Timer]struct{}
}

func (ts *timers) add(tm *Timer) {
	if ts.live == nil {
		ts.live = map[*Timer]struct{}{}
	}
	ts.live[tm] = struct{}{}
}

// An alarm joins the task queue at its deadline.
type alarm struct {
	deadline instant
	serial   uint64
	position int // one more than its index in the heap; zero if it is not there
	step     func()

	// These two name it in a trace.
	scope    *Scope
	callback any // nil for Sleep
}

func (a *alarm) kind() string {
	if a.callback == nil {
		return "sleep"
	}
	return "timer"
}

// setAlarm needs Loop.mu.
func (l *Loop) setAlarm(a *alarm, d time.Duration) {
	now := l.now()
	l.timers.serial++
	a.serial = l.timers.serial
	a.deadline = now + min(max(d, time.Millisecond), math.MaxInt64-now)
	heap.Push(&l.timers.alarms, a)
	l.traceAlarm(a)
	if a.position == 1 {
		l.resetClock(now)
	}
}

// clearAlarm needs Loop.mu.
func (l *Loop) clearAlarm(a *alarm) {
	if a.position == 0 {
		return
	}
	heap.Remove(&l.timers.alarms, a.position-1)
	l.traceEnd(a)
	if len(l.timers.alarms) == 0 {
		l.timers.clock.Stop()
	}
}

func (l *Loop) resetClock(now instant) {
	wait := l.timers.alarms[0].deadline - now
	if l.timers.clock == nil {
		l.timers.clock = time.AfterFunc(wait, l.queueDue)
	} else {
		l.timers.clock.Reset(wait)
	}
}

// queueDue moves the alarms that are due to the task queue.
func (l *Loop) queueDue() {
	mustPass := false
	l.mu.Lock()
	now := l.now()
	for len(l.timers.alarms) > 0 && l.timers.alarms[0].deadline <= now {
		due := heap.Pop(&l.timers.alarms).(*alarm)
		mustPass = l.enqueue(turn{step: due.step, about: due}) || mustPass
	}
	if len(l.timers.alarms) > 0 {
		l.resetClock(now)
	}
	l.mu.Unlock()
	if mustPass {
		l.pass()
	}
}

// alarms implements heap.Interface.
type alarms []*alarm

func (h alarms) Len() int { return len(h) }

func (h alarms) Less(i, j int) bool {
	if h[i].deadline != h[j].deadline {
		return h[i].deadline < h[j].deadline
	}
	return h[i].serial < h[j].serial
}

func (h alarms) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].position, h[j].position = i+1, j+1
}

func (h *alarms) Push(v any) {
	a := v.(*alarm)
	*h = append(*h, a)
	a.position = len(*h)
}

func (h *alarms) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	(*h)[last], a.position = nil, 0
	*h = (*h)[:last]
	return a
}
