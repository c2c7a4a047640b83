package loop

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// Run runs main on a new loop with default options. See [Loop.Run].
func Run(ctx context.Context, main func(*Task) error) error {
	return New(Options{}).Run(ctx, main)
}

// Run runs main as a task, waits until no timer or job is pending, closes the loop
// and returns main's error. If main fails or ctx ends, the rest is cancelled
// instead of awaited. Call it off the loop.
func (l *Loop) Run(ctx context.Context, main func(*Task) error) error {
	l.mustNotHold("Run")
	if l.closed.Load() {
		return ErrClosed
	}
	if err := cancellation(ctx); err != nil {
		return err
	}
	running, abort := context.WithCancel(ctx)
	defer abort()

	var mainErr error
	var returned atomic.Bool
	l.post(turn{coroutine: newCoroutine(derive(l.Context(), l.life, l.detach(ctx)), main, func(err error) {
		mainErr = err
		returned.Store(true)
		if err != nil {
			abort()
		}
	}).named("main", main)})

	drained := l.Drain(running) == nil
	finished := returned.Load()
	_ = l.Close(context.WithoutCancel(ctx)) // fails only if its context ends
	switch {
	case finished && (drained || mainErr != nil):
		return mainErr
	case drained:
		return ErrStuck
	default:
		return cancellation(ctx)
	}
}

// Drain waits until the loop has nothing left to do: no task is ready, and no
// timer, timeout or job is pending. It fails only if ctx ends first. Call it off
// the loop.
func (l *Loop) Drain(ctx context.Context) error {
	l.mustNotHold("Drain")
	return l.quiet.await(ctx, l.idle)
}

// Close refuses new work, cancels every task, timer and job, waits for them to
// end, closes the loop's resources and delivers its last reports. It fails only if
// ctx ends first, and may then be called again. Call it off the loop.
func (l *Loop) Close(ctx context.Context) error {
	l.mustNotHold("Close")
	l.closed.Store(true)
	l.life.abort(ErrClosed)
	l.StopTimers()
	err := l.quiet.await(ctx, l.idle)

	l.mu.Lock()
	resources := slices.Clone(l.resources)
	l.mu.Unlock()
	for _, r := range slices.Backward(resources) {
		if closeErr := r.value.Close(ctx); err == nil {
			err = closeErr
		}
	}
	if err != nil {
		return err
	}
	unregister(l)
	l.watchdog.wake()
	return l.quiet.await(ctx, l.watchdog.finished)
}

func (l *Loop) mustNotHold(call string) {
	if l.Held() {
		panic("loop: " + call + " was called on the loop, where it would wait for itself")
	}
}

// idle reports whether only work from outside could make the loop run again.
func (l *Loop) idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.baton.Load() != batonFree || l.offloaded > 0 || len(l.timers.alarms) > 0 {
		return false
	}
	for w := range l.suspended {
		if _, timed := w.ctx.Deadline(); timed || w.ctx.Err() != nil || l.closed.Load() {
			return false
		}
	}
	return true
}

// A Closer is something that a loop closes along with itself. Close must be safe
// to call twice, and fail only if ctx ends.
type Closer interface {
	Close(ctx context.Context) error
}

type resource struct {
	key   any
	value Closer
}

// Resource returns the loop's one value for key, such as its worker pools, and
// makes it with open on first use. As with context values, the key should be of an
// unexported type. Any goroutine may call it; open must not call the loop.
func Resource[T Closer](l *Loop, key any, open func() T) T {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.resources {
		if r.key == key {
			return r.value.(T)
		}
	}
	value := open()
	l.resources = append(l.resources, resource{key, value})
	return value
}

// A signal wakes goroutines that wait for a condition to check it again. Raising
// it costs one atomic load while nobody waits.
type signal struct {
	wanted atomic.Bool
	mu     sync.Mutex
	raised chan struct{}
}

func (s *signal) raise() {
	if !s.wanted.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wanted.Swap(false) {
		close(s.raised)
	}
}

func (s *signal) await(ctx context.Context, condition func() bool) error {
	for {
		s.mu.Lock()
		if !s.wanted.Swap(true) {
			s.raised = make(chan struct{})
		}
		raised := s.raised
		s.mu.Unlock()
		if condition() {
			return nil
		}
		select {
		case <-raised:
		case <-ctx.Done():
			return cancellation(ctx)
		}
	}
}
