package loop

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oneloop-go/oneloop/loop/internal/ring"
)

// Options configures a [Loop]. The zero value works.
//
// The two hooks run off the loop, one call at a time, in the order of events.
// While one blocks, stalls go unwatched and at most 1,024 reports queue up. A
// hook that panics is logged through log/slog. [Loop.Close] waits for the hooks, so
// they must not call it.
type Options struct {
	// StallThreshold is how long a task and its microtasks may keep the loop
	// before that is reported. Zero means 50 ms; negative turns reports off.
	StallThreshold time.Duration
	// OnStall hears of a stall while it lasts, and again at its end. Nil logs
	// through log/slog.
	OnStall func(Stall)
	// OnFailure hears of each panic, and of each failed promise that nobody
	// observes. Nil logs through log/slog.
	OnFailure func(Failure)
}

// A Loop gives tasks their turns. It has no goroutine of its own: the baton
// passes straight from one task's goroutine to the next. Its methods may be
// called from any goroutine.
type Loop struct {
	baton   atomic.Int32
	current atomic.Pointer[coroutine] // the holder; nil between turns
	tracer  atomic.Pointer[tracer]    // nil unless somebody is tracing

	// Whoever has the baton owns these.
	callers    []*coroutine // each waits for an async function to suspend or end
	microtasks ring.Queue[turn]
	unobserved []*cell // failures to report when the microtasks are done
	meter      meter

	// mu guards what goroutines without the baton may touch. It is never held
	// across user code.
	mu        sync.Mutex
	tasks     ring.Queue[turn]
	timers    timers
	offloaded int // promises that another goroutine has yet to settle
	suspended map[*waiter]struct{}
	labels    map[string]*Label
	resources []resource

	life      *lifetime  // the root of all lifetimes; Close aborts it
	lifetimes sync.Mutex // guards them

	epoch    time.Time
	closed   atomic.Bool
	main     Scope // tasks that belong to no other scope
	quiet    signal
	watchdog watchdog
}

// New returns a loop that is ready for [Loop.Do] or [Loop.Run]. End it with
// [Loop.Close] unless Run does.
func New(opts Options) *Loop {
	l := &Loop{
		epoch:     time.Now(),
		suspended: map[*waiter]struct{}{},
		labels:    map[string]*Label{},
	}
	l.life = newLifetime(l, nil, context.Background())
	l.main.Open(l.Label("main"), nil)
	l.main.lifetime.Store(l.life)
	l.main.task.ctx = l.life.public
	register(l)

	opts.StallThreshold = cmp.Or(opts.StallThreshold, 50*time.Millisecond)
	l.watchdog.init(l, opts)
	return l
}

// Of returns the loop that c belongs to. Any goroutine may call it.
func Of(c Context) *Loop { return c.task().loop() }

// Context returns a context that lasts until the loop is closed.
func (l *Loop) Context() Context { return &l.main.task }

// Held reports whether the calling goroutine is on the loop.
func (l *Loop) Held() bool { return l.holder() != nil }

// Do is the way in for other goroutines: it waits for a turn, runs f as a task
// on the calling goroutine, and returns f's error, or a [*PanicError]. If ctx
// ends or the loop is closed before that turn, f does not run. If f calls
// [runtime.Goexit], the loop goes on but the calling goroutine ends. On this
// loop or any other, Do panics.
//
// When Do returns, work that f started and never awaited runs on, as after a request,
// and no longer depends on ctx. If ctx is a [Context] of this loop, the work shares
// its lifetime instead.
func (l *Loop) Do(ctx context.Context, f func(*Task) error) error {
	mustHoldNone()
	if err := cancellation(ctx); err != nil {
		return err
	}
	if c, ok := ctx.(Context); ok && Of(c) == l {
		t := child(c)
		return l.enter(&coroutine{scope: t.scope}, t, ctx, f, nil)
	}

	life := newLifetime(l, l.life, ctx)
	life.deadline, _ = ctx.Deadline()
	life.outlived.Store(true)
	life.join()
	s := new(Scope)
	s.Open(l.main.label, nil)
	s.lifetime.Store(life)
	s.task.ctx = life.public
	defer s.End(nil)
	defer context.AfterFunc(ctx, func() { life.abort(context.Cause(ctx)) })()
	return l.enter(&s.coroutine, &s.task, ctx, f, nil)
}

// Post queues f as a task that shares c's lifetime, and returns without waiting
// for it. Any goroutine may call it. The queue has no bound, so a producer that
// can outrun the loop should use [Loop.Do].
func Post(c Context, f func(*Task)) error {
	l := Of(c)
	task := turn{coroutine: newCallback(c, f).runOn().named("task", f)}
	l.mu.Lock() // so that Close either refuses the task or waits for it
	if l.closed.Load() {
		l.mu.Unlock()
		return ErrClosed
	}
	l.postAndUnlock(task)
	return nil
}

// Microtask runs f after the current turn, ahead of every queued task. Loop
// only.
func Microtask(c Context, f func(*Task)) {
	l := Of(c)
	l.mustHold("Microtask")
	l.pushMicrotask(turn{coroutine: newCallback(c, f).runOn().named("microtask", f)})
}

// An instant is a reading of a loop's monotonic clock. Zero means "never".
type instant = time.Duration

func (l *Loop) now() instant { return time.Since(l.epoch) + 1 }
