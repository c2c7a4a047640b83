package loop

import (
	"log/slog"
	"math"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// A Stall is a task that, with its microtasks, kept the loop past
// [Options.StallThreshold].
type Stall struct {
	Label    string // of the guilty scope, such as a route
	ID       string // from that scope's [Origin], such as a request id
	Began    time.Time
	Duration time.Duration // so far, or in all if Ended
	Waited   int           // tasks queued behind it
	Ended    bool

	// Source is the innermost frame of the program's own code, and Stack the whole
	// stack, innermost first. Both are empty if the stall ended before they could be
	// taken, or if a stack was taken for this label less than a second ago.
	Source Frame
	Stack  Stack
}

const (
	captureInterval = time.Second
	captureAttempts = 4
	reportBacklog   = 1024
)

// The watchdog times the burst in progress and calls the loop's hooks. Its
// goroutine exists only while the loop has lately been busy.
type watchdog struct {
	loop      *Loop
	threshold time.Duration
	onStall   func(Stall)
	onFailure func(Failure)

	awake   atomic.Bool
	reports chan func()
	dropped atomic.Int64

	// Only its goroutine touches these.
	seen      Stall // the last stall that was reported while it lasted
	seenBegan instant
	seenLabel *Label
}

const never = time.Duration(math.MaxInt64)

func (w *watchdog) init(l *Loop, opts Options) {
	w.loop, w.threshold = l, opts.StallThreshold
	w.onStall, w.onFailure = opts.OnStall, opts.OnFailure
	w.reports = make(chan func(), reportBacklog)
	if w.threshold < 0 {
		w.threshold = never
	}
	if w.onStall == nil {
		w.onStall = logStall
	}
	if w.onFailure == nil {
		w.onFailure = logFailure
	}
	w.onStall, w.onFailure = guarded("OnStall", w.onStall), guarded("OnFailure", w.onFailure)
}

// arm makes sure that the burst that has just begun is watched.
func (w *watchdog) arm() {
	if w.threshold != never {
		w.rouse()
	}
}

func (w *watchdog) rouse() {
	if !w.awake.Load() && !w.awake.Swap(true) {
		go w.watch()
	}
}

// send has report called on the watchdog's goroutine. It never blocks.
func (w *watchdog) send(report func()) {
	select {
	case w.reports <- report:
	default:
		w.dropped.Add(1)
	}
	w.rouse()
}

// nudge makes the goroutine, if there is one, see that the loop has closed.
func (w *watchdog) nudge() {
	if w.awake.Load() && len(w.reports) == 0 {
		w.send(func() {})
	}
}

// finished reports whether every report has been delivered. The goroutine is awake
// before it takes one, hence the order.
func (w *watchdog) finished() bool { return len(w.reports) == 0 && !w.awake.Load() }

// guarded keeps a panic in a hook from ending the process.
func guarded[R any](name string, hook func(R)) func(R) {
	return func(report R) {
		defer func() {
			if v := recover(); v != nil {
				slog.Error("loop: "+name+" panicked", "panic", v, "report", report, "stack", string(debug.Stack()))
			}
		}()
		hook(report)
	}
}

func (w *watchdog) watch() {
	// It starts with a nap, or a lightly loaded loop would start it for every turn.
	timer := time.NewTimer(min(w.threshold, time.Second) / 2)
	defer timer.Stop()
	for {
		if !w.loop.closed.Load() || w.needed() {
			select {
			case report := <-w.reports:
				report()
			case <-timer.C:
			}
		}
		if !w.needed() {
			w.awake.Store(false)
			// Whoever began a burst or sent a report just now saw it awake.
			if !w.needed() || w.awake.Swap(true) {
				w.loop.quiet.raise()
				return
			}
		}
		if len(w.reports) == 0 {
			timer.Reset(w.inspect())
		}
	}
}

func (w *watchdog) needed() bool {
	return len(w.reports) > 0 || w.threshold != never && w.loop.meter.began.Load() != 0
}

// inspect reports the present burst if it has become a stall, and returns how long
// to wait before the next look.
func (w *watchdog) inspect() time.Duration {
	l := w.loop
	began := instant(l.meter.began.Load())
	if began == 0 || began == w.seenBegan {
		return min(w.threshold, time.Second) / 2
	}
	if age := l.now() - began; age < w.threshold {
		return w.threshold - age
	}
	holder := l.current.Load()
	if holder == nil || instant(l.meter.began.Load()) != began {
		return time.Millisecond // between two turns
	}

	scope := holder.scope
	stall := Stall{Label: scope.label.name, ID: scope.id(), Began: l.epoch.Add(began - 1)}
	if now := l.now(); scope.label.captured == 0 || now-scope.label.captured >= captureInterval {
		stall.Stack = w.capture(scope, began)
		stall.Source = stall.Stack.source()
		scope.label.captured = now
	}
	stall.Duration, stall.Waited = l.now()-began, l.queued()
	w.seen, w.seenBegan, w.seenLabel = stall, began, scope.label
	if instant(l.meter.began.Load()) == began {
		w.onStall(stall)
	}
	return 0
}

// capture returns the stack of scope's running task, or nil if the loop has moved on.
// In a flood of microtasks it may well find none of the user's code running, so it
// looks again.
func (w *watchdog) capture(scope *Scope, began instant) (found Stack) {
	l := w.loop
	for range captureAttempts {
		stack := scope.label.holderStack()
		if f := l.current.Load(); f != nil && f.scope != scope || instant(l.meter.began.Load()) != began {
			break
		}
		if stack.source() != (Frame{}) {
			return stack
		}
		if len(stack) > 0 {
			found = stack
		}
	}
	return found
}

// stallEnded is called with the baton. The hog is the scope with the longest turn.
func (w *watchdog) stallEnded(hog *Scope, began instant, took time.Duration) {
	l := w.loop
	hog.label.stalls.Add(1)
	stall := Stall{
		Label: hog.label.name, ID: hog.id(), Began: l.epoch.Add(began - 1),
		Duration: took, Waited: l.queued(), Ended: true,
	}
	w.send(func() {
		if w.seenBegan == began && w.seenLabel == hog.label {
			stall.Source, stall.Stack = w.seen.Source, w.seen.Stack
		}
		w.onStall(stall)
	})
}

func (l *Loop) queued() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tasks.len()
}

func logStall(s Stall) {
	log := slog.With("label", s.Label, "duration", s.Duration)
	if s.Source.File != "" {
		log = log.With("source", s.Source)
	}
	if s.Ended {
		log.Warn("loop: stall ended", "waited", s.Waited)
	} else {
		log.Warn("loop: stalled")
	}
}
