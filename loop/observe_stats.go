package loop

import (
	"cmp"
	"context"
	"maps"
	"runtime/pprof"
	"slices"
	"sync/atomic"
	"time"

	"github.com/oneloop-go/oneloop/loop/internal/delay"
)

// A Label is a name, such as a route, that loop time and stalls are booked to.
// CPU and goroutine profiles show it as the label "route".
type Label struct {
	loop    *Loop
	name    string
	profile context.Context

	_ [64]byte // every task reads what is above before its turn, and writes what is below

	turns, time, longest, stalls atomic.Int64

	shownTime time.Duration // as meter.shownBusy

	// Whoever has the baton owns these two.
	burst     instant       // the last in which it had a turn
	burstTime time.Duration // how much of that it had

	captured                instant       // when the watchdog last took a stack for it
	callback, callbackBurst atomic.Uint64 // the code of the last one made, and in which burst
	sample                  atomic.Pointer[stackSample]
}

// Label returns the loop's label of that name. Labels last as long as the loop, so
// names must come from a small set.
func (l *Loop) Label(name string) *Label {
	l.mu.Lock()
	defer l.mu.Unlock()
	label := l.labels[name]
	if label == nil {
		label = &Label{loop: l, name: name}
		label.profile = pprof.WithLabels(context.Background(), pprof.Labels(holderMark, label.mark(), "route", name))
		l.labels[name] = label
	}
	return label
}

// LabelOf returns the label that c's work is booked to. Any goroutine may call it.
func LabelOf(c Context) *Label { return c.task().scope.label }

// Name returns the label's name.
func (b *Label) Name() string { return b.name }

func (b *Label) book(turn time.Duration) {
	b.turns.Add(1)
	b.time.Add(int64(turn))
	if int64(turn) > b.longest.Load() {
		b.longest.Store(int64(turn))
	}
}

// Delay says how far behind the loop was, over every moment of a period: how long ago
// the task that it was running had arrived. It is weighted by time: a loop that froze
// for one second in ten has a 95th percentile of half a second, however many tasks ran
// in the other nine. Delays under 125 µs count as zero.
//
// Its methods are Max() and Quantile(q float64), which return a [time.Duration], and
// Integral(), the delay summed over the period in seconds times seconds. Quantiles are
// interpolated in buckets that double in width.
type Delay = delay.Delay

// Stats is a snapshot of a loop. Totals count from when it was made.
type Stats struct {
	Uptime  time.Duration
	Busy    time.Duration // how long tasks and their microtasks have run, Blocked included
	Blocked time.Duration // how long the present task and its microtasks have run
	Holder  string        // the label of the task that is running, if one is
	Delay   Delay
	Stalls  int64

	Tasks      int // queued for a turn
	Microtasks int // queued when the present turn began
	Timers     int // not yet due
	Jobs       int // started and not yet finished
	Suspended  int // tasks in an await

	Labels []LabelStats // those with the most loop time first

	DroppedReports int64 // stalls and failures that the hooks were too slow for
}

// LabelStats is one [Label]'s share of a loop.
type LabelStats struct {
	Name    string
	Turns   int64         // that have ended
	Time    time.Duration // the running turn included
	Longest time.Duration // of its turns
	Stalls  int64
}

// Utilization returns the fraction of the time for which a task was running.
func (s Stats) Utilization() float64 {
	if s.Uptime <= 0 {
		return 0
	}
	return min(float64(s.Busy)/float64(s.Uptime), 1)
}

// Since returns s with Uptime, Busy, Delay and Stalls covering only the time after
// an earlier snapshot. A stall counts when it ends.
func (s Stats) Since(earlier Stats) Stats {
	s.Uptime -= earlier.Uptime
	s.Busy = min(s.Busy-earlier.Busy, s.Uptime)
	s.Stalls -= earlier.Stalls
	s.Delay = delay.Between(earlier.Delay, s.Delay)
	return s
}

// Stats returns a snapshot. It needs no turn, so it answers during a stall.
func (l *Loop) Stats() Stats {
	s := Stats{
		Microtasks:     int(l.meter.microtasks.Load()),
		DroppedReports: l.watchdog.dropped.Load(),
	}
	l.mu.Lock()
	s.Tasks, s.Timers = l.tasks.Len(), len(l.timers.alarms)
	s.Jobs, s.Suspended = l.offloaded, len(l.suspended)
	labels := slices.Collect(maps.Values(l.labels))
	l.mu.Unlock()
	l.measure(&s, labels)

	for _, b := range s.Labels {
		s.Stalls += b.Stalls
	}
	slices.SortFunc(s.Labels, func(a, b LabelStats) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Name, b.Name))
	})
	return s
}

// Lag returns how far behind the loop is now: the age of the oldest queued task, or
// of the running one if that is greater. It is cheap enough to call for every
// request.
func (l *Loop) Lag() time.Duration {
	lag := l.blocked()
	if l.baton.Load() != batonWanted {
		return lag
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tasks.Len() > 0 {
		lag = max(lag, l.now()-l.tasks.At(0).arrived)
	}
	return lag
}

func (l *Loop) blocked() time.Duration {
	if began := instant(l.meter.began.Load()); began != 0 {
		return l.now() - began
	}
	return 0
}
