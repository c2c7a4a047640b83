package loop

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"
)

// A Scope is one piece of outside work, such as a request: the tasks in it are
// cancelled together, and their time and stalls are booked to its [Label].
//
// Scopes are for packages that build a server on the loop; other code calls
// [Loop.Do]. A Scope is meant to be a field of the server's own request value,
// so that a request that never awaits costs the loop no allocation. It must not
// be copied or reused.
type Scope struct {
	task      Task
	coroutine coroutine
	label     *Label
	origin    Origin
	lifetime  atomic.Pointer[lifetime] // made when somebody first asks

	// Whoever has the baton owns these.
	timing   Timing
	lastTurn instant // when it ended
}

// An Origin is what a [Scope] works for. Any goroutine may call its methods.
type Origin interface {
	// ID names the work in reports of stalls and failures.
	ID() string
	// WatchCancel is called at most once, when something first depends on the
	// scope's cancellation, so that work that never waits need not be watched.
	// It may run on the loop, and must not block.
	WatchCancel()
}

// Timing splits the life of a [Scope] into three.
type Timing struct {
	Waiting  time.Duration // ready to run, while others had the loop
	Running  time.Duration // on the loop
	Awaiting time.Duration // suspended, on a job, a timer or another promise
}

// Open prepares s and returns its context. The origin may be nil.
func (s *Scope) Open(label *Label, origin Origin) Context {
	s.label, s.origin = label, origin
	s.task = Task{ctx: (*scopeContext)(s), scope: s}
	s.coroutine.scope = s
	return &s.task
}

// Run waits for a turn and runs f as the scope's first task, on the calling
// goroutine, which must be off the loop. Call it at most once; [Loop.Do] with
// the scope's context runs further tasks.
func (s *Scope) Run(f func(*Task) error) error { return s.RunTimed(f, nil) }

// RunTimed is [Scope.Run] that also sets timing, on the loop, to the scope's times as of the task's
// end. It saves the reading of the clock that [Scope.Timing] needs.
func (s *Scope) RunTimed(f func(*Task) error, timing *Timing) error {
	return s.label.loop.enter(&s.coroutine, &s.task, context.Background(), f, timing)
}

// End is the ordinary end of the scope, with a cause for its context, or nil. Jobs, async tasks and
// one-shot timers that were never awaited run on, and the rest is cancelled. End returns nil if
// nothing runs on, and otherwise a context that ends when that work has.
//
// Any goroutine may call it, and one must call it or [Scope.Cancel] in the end.
func (s *Scope) End(cause error) (background context.Context) {
	if cause == nil && s.lifetime.CompareAndSwap(nil, over) {
		return nil
	}
	life := s.live()
	if !life.end(cmp.Or(cause, errEnded)) {
		return nil
	}
	if life.hasGivenUp.Load() {
		s.label.loop.post(turn{step: life.cancelGivenUp})
	}
	return life.work
}

// Cancel cancels the scope's work, except what is detached. A nil cause means
// [context.Canceled]. Any goroutine may call it.
func (s *Scope) Cancel(cause error) {
	if cause != nil || !s.lifetime.CompareAndSwap(nil, over) {
		s.live().abort(cmp.Or(cause, context.Canceled))
	}
}

// Leave gives up the baton, calls f on the same goroutine, and then waits for another turn. It is how
// a server runs a blocking handler inside middleware that is on the loop. Loop only.
func (s *Scope) Leave(f func()) {
	l := s.label.loop
	self := l.mustHold("Scope.Leave")
	self.prepareWake()
	l.mu.Lock()
	l.offloaded++
	l.mu.Unlock()
	l.endTurn(self)
	l.traceTurnEnd(self, PlaceOutside)
	l.pass()
	defer func() {
		l.mu.Lock()
		l.offloaded--
		l.postAndUnlock(turn{coroutine: self})
		<-self.extra.wake
		l.beginTurn(self)
	}()
	f()
}

// Timing returns the scope's times so far. Loop only.
func (s *Scope) Timing() Timing {
	l := s.label.loop
	timing := s.timing
	if l.mustHold("Scope.Timing").scope == s {
		timing.Running += l.now() - l.meter.turnBegan
	}
	return timing
}

func (s *Scope) id() string {
	if s.origin == nil {
		return ""
	}
	return s.origin.ID()
}

// over is shared by all scopes that ended before anybody asked about them.
var over = func() *lifetime {
	life := newLifetime(new(Loop), nil, context.Background())
	life.abort(errEnded)
	return life
}()

func (s *Scope) live() *lifetime {
	if life := s.lifetime.Load(); life != nil {
		return life
	}
	l := s.label.loop
	if life := newLifetime(l, l.life, context.Background()); s.lifetime.CompareAndSwap(nil, life) {
		life.join()
	}
	return s.lifetime.Load()
}

// watched is live for a caller that depends on the scope's cancellation.
func (s *Scope) watched() *lifetime {
	life := s.live()
	if s.origin != nil && life != over && !life.watched.Load() && !life.watched.Swap(true) {
		s.origin.WatchCancel()
	}
	return life
}

// scopeContext is a Scope as a context.Context.
type scopeContext Scope

func (s *scopeContext) Deadline() (time.Time, bool) { return time.Time{}, false }
func (s *scopeContext) Done() <-chan struct{}       { return (*Scope)(s).watched().public.Done() }
func (s *scopeContext) Err() error                  { return (*Scope)(s).watched().public.Err() }

func (s *scopeContext) Value(key any) any {
	if life := s.lifetime.Load(); life != nil {
		return life.public.Value(key)
	}
	return nil
}
