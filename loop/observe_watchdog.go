package loop

import (
	"fmt"
	"log/slog"
	"math"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// A Stall is a task that, with its microtasks, kept the loop past
// [Options.StallThreshold].
//
// The first report names the scope of the running task, and the last one the label with the
// most time in the stall. A stall that ends before the watchdog looks gets only the last. If a
// later turn becomes most of a stall, it is reported once more.
type Stall struct {
	Label    string // of the scope that is to blame, such as a route
	ID       string // from that scope's [Origin], such as a request id
	Began    time.Time
	Duration time.Duration // so far, or in all if Ended
	Waited   int           // tasks queued behind it
	Ended    bool

	Turns   int           // how many it has taken: the task's, and one for each microtask
	Longest time.Duration // of those turns

	// Source is the innermost frame of the program's own code, and Stack the whole
	// stack, innermost first. In a stall of many short turns they show one of those,
	// often at the await from which it resumed. For one long turn both are empty if it
	// ended before they could be taken, or if a stack was taken for this label less
	// than a second ago, or if the task replaced its profiler labels with pprof.Do.
	Source Frame
	Stack  Stack
}

// Cause says in words what kept the loop, such as "one long turn, in time.Sleep" or
// "9001 turns in a row, the longest 2ms, in loop.(*Emitter).Next".
func (s Stall) Cause() string {
	var cause string
	switch {
	case !s.manyTurns():
		cause = "one long turn"
	case s.Turns > 1:
		cause = fmt.Sprintf("%d turns in a row, the longest %v", s.Turns, s.Longest.Round(time.Microsecond))
	default:
		cause = "a result passing down a long chain of promises"
	}
	if call := program.Call(s.Stack); call != "" {
		cause += ", in " + call
	}
	return cause
}

// manyTurns reports whether no turn accounts for most of the stall.
func (s Stall) manyTurns() bool { return s.Longest <= s.Duration/2 }

// offer takes stack, unless the one that s has says as much.
func (s *Stall) offer(stack Stack) {
	if source := program.Source(stack); len(s.Stack) == 0 || s.Source == (Frame{}) && source != (Frame{}) {
		s.Source, s.Stack = source, stack
	}
}

const (
	captureInterval = time.Second
	captureAttempts = 4
	shortTurn       = time.Millisecond // too short for a profile to find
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
	seen         Stall // the last stall that was reported while it lasted
	seenBegan    instant
	seenTurn     instant // when the turn began that was running then
	seenLabel    *Label
	seenProfiled bool // its stack is from a profile, not a sample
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
		w.start()
	}
}

func (w *watchdog) start() {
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
	w.start()
}

// wake makes the goroutine, if there is one, see that the loop has closed.
func (w *watchdog) wake() {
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
	// It starts with a pause, or a lightly loaded loop would start it for every turn.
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
	l, m := w.loop, &w.loop.meter
	pause := min(w.threshold, time.Second) / 2
	began, now := instant(m.began.Load()), l.now()
	if began == 0 {
		return pause
	}
	if age := now - began; age < w.threshold {
		return w.threshold - age
	}
	// In a flood of short turns, this goroutine may only ever get a processor between two of them.
	scope, turn := m.lastBlamed.Load(), time.Duration(0)
	holder, turnBegan := l.running()
	if holder != nil {
		scope, turn = holder.scope, now-turnBegan
	}
	if scope == nil || instant(m.began.Load()) != began {
		return time.Millisecond // it is ending
	}

	label := scope.label
	mayCapture := label.captured == 0 || now-label.captured >= captureInterval
	// It is reported again only if a later turn has become most of it: that one may never end.
	if began == w.seenBegan && (turnBegan == w.seenTurn || turn <= (now-began)/2 || !mayCapture) {
		return pause
	}

	stall := Stall{Label: label.name, ID: scope.id(), Began: l.timeOf(began)}
	w.update(&stall, began)
	if stall.manyTurns() && turn < shortTurn {
		stall.offer(label.sample.Load().stack(began))
		stall.offer(declared(label.lastCallback(began)))
	}
	w.seenProfiled = stall.Source == (Frame{}) && mayCapture
	if w.seenProfiled {
		stall.offer(w.capture(label, began))
		label.captured = now
	}
	w.update(&stall, began)
	w.seen, w.seenBegan, w.seenTurn, w.seenLabel = stall, began, turnBegan, label
	if instant(m.began.Load()) == began {
		w.onStall(stall)
	}
	return 0
}

// update brings the figures of a stall that still lasts up to date.
func (w *watchdog) update(s *Stall, began instant) {
	l, m := w.loop, &w.loop.meter
	now := l.now()
	if holder, turnBegan := l.running(); holder != nil {
		s.Longest = max(s.Longest, now-turnBegan)
	}
	s.Longest = max(s.Longest, time.Duration(m.longestEnded.Load()))
	s.Duration, s.Turns, s.Waited = now-began, int(m.laterTurns.Load())+1, l.queued()
}

// capture returns the stack of label's running task, or nil if the loop has moved on.
// In a flood of microtasks it may well find none of the user's code running, so it
// looks again.
func (w *watchdog) capture(label *Label, began instant) (found Stack) {
	l := w.loop
	for range captureAttempts {
		stack := label.holderStack()
		if f := l.current.Load(); f != nil && f.scope.label != label || instant(l.meter.began.Load()) != began {
			break
		}
		if program.Source(stack) != (Frame{}) {
			return stack
		}
		if len(stack) > 0 {
			found = stack
		}
	}
	return found
}

// stallEnded is called with the baton.
func (w *watchdog) stallEnded(began instant, took time.Duration) {
	l, m := w.loop, &w.loop.meter
	label := m.blamed.label
	label.stalls.Add(1)
	stall := Stall{
		Label: label.name, ID: m.blamed.id(), Began: l.timeOf(began), Duration: took,
		Waited: l.queued(), Ended: true, Turns: int(m.laterTurns.Load()) + 1, Longest: m.longest,
	}
	sample, callback := label.sample.Load(), label.lastCallback(began)
	w.send(func() {
		// A stack from among short turns says nothing of a long one that came after them.
		if w.seenBegan == began && w.seenLabel == label && (w.seenProfiled || stall.manyTurns()) {
			stall.offer(w.seen.Stack)
		}
		if stall.manyTurns() {
			stall.offer(sample.stack(began))
			stall.offer(declared(callback))
		}
		w.onStall(stall)
	})
}

func (l *Loop) queued() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tasks.Len()
}

func logStall(s Stall) {
	log := slog.With("label", s.Label, "duration", s.Duration, "cause", s.Cause())
	if s.Source.File != "" {
		log = log.With("source", s.Source)
	}
	if s.Ended {
		log.Warn("loop: stall ended", "waited", s.Waited)
	} else {
		log.Warn("loop: stalled")
	}
}
