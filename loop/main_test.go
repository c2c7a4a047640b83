package loop_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/loop"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const ms = time.Millisecond

var (
	errBoom  = errors.New("boom")
	errOther = errors.New("other")
)

// A rig is a loop that keeps its reports and a trace.
type rig struct {
	*testing.T
	loop  *loop.Loop
	began time.Time
	trace []string // loop state: the race detector checks that turns order it

	mu       sync.Mutex
	stalls   []loop.Stall
	failures []loop.Failure
}

func newRig(t *testing.T, threshold time.Duration) *rig {
	r := &rig{T: t, began: time.Now()}
	r.loop = loop.New(loop.Options{
		StallThreshold: threshold,
		OnStall: func(s loop.Stall) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.stalls = append(r.stalls, s)
		},
		OnFailure: func(f loop.Failure) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.failures = append(r.failures, f)
		},
	})
	return r
}

// bubble runs a subtest on a fake clock, where time.Sleep is a task that blocks. It
// fails on a failure report that the subtest has not taken.
func bubble(t *testing.T, name string, test func(*rig)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, 0)
			defer func() {
				r.ok(r.loop.Close(context.Background()))
				r.wantFailures()
			}()
			test(r)
		})
	})
}

// onLoop runs a subtest as the main task of a loop, which must leave the given trace.
func onLoop(t *testing.T, name, trace string, main func(*rig, *loop.Task)) {
	t.Helper()
	bubble(t, name, func(r *rig) {
		r.run(func(c *loop.Task) { main(r, c) })
		r.wantTrace(trace)
	})
}

func plain(f func(*loop.Task)) func(*loop.Task) error {
	return func(c *loop.Task) error { f(c); return nil }
}

func (r *rig) run(main func(*loop.Task)) {
	r.Helper()
	r.ok(r.loop.Run(context.Background(), plain(main)))
}

func (r *rig) do(f func(*loop.Task)) {
	r.Helper()
	r.ok(r.loop.Do(context.Background(), plain(f)))
}

type origin struct {
	id      string
	watched int
}

func (o *origin) ID() string   { return o.id }
func (o *origin) WatchCancel() { o.watched++ }

// request runs f in a scope of its own, as a server would.
func (r *rig) request(label, id string, f func(*loop.Task)) error {
	var s loop.Scope
	s.Open(r.loop.Label(label), &origin{id: id})
	defer s.End(nil)
	return s.Run(plain(f))
}

// start begins a request, and returns once it has ended or has to wait.
func (r *rig) start(label string, f func(*loop.Task)) {
	go func() { r.ok(r.request(label, label+"-id", f)) }()
	synctest.Wait()
}

// hold blocks the loop. Its result frees it, and waits for what was queued.
func (r *rig) hold() (release func()) {
	gate := make(chan struct{})
	r.start("hold", func(*loop.Task) { <-gate })
	return func() {
		close(gate)
		synctest.Wait()
	}
}

// pause lets d pass, and everything that is due by then happen.
func pause(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) log(v any) { r.trace = append(r.trace, fmt.Sprint(v)) }

// stamp logs v with the time.
func (r *rig) stamp(v any) { r.log(fmt.Sprintf("%v@%v", v, time.Since(r.began))) }

func (r *rig) logs(v any) func(*loop.Task)   { return func(*loop.Task) { r.log(v) } }
func (r *rig) stamps(v any) func(*loop.Task) { return func(*loop.Task) { r.stamp(v) } }

func (r *rig) wantTrace(want string) {
	r.Helper()
	equal(r, "trace", strings.Join(r.trace, " "), want)
}

func (r *rig) ok(err error) {
	r.Helper()
	r.is(err, nil)
}

func (r *rig) is(err, want error) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Errorf("error = %v, want %v", err, want)
	}
}

func (r *rig) takeFailures() (failures []loop.Failure) {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	failures, r.failures = r.failures, nil
	return failures
}

func (r *rig) wantFailures(want ...string) {
	r.Helper()
	var got []string
	for _, f := range r.takeFailures() {
		got = append(got, fmt.Sprint(f.Err))
	}
	if !slices.Equal(got, want) {
		r.Errorf("reported failures = %q, want %q", got, want)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func wantPanic(t testing.TB, text string, f func()) {
	t.Helper()
	defer func() {
		t.Helper()
		if got := fmt.Sprint(recover()); !strings.Contains(got, text) {
			t.Errorf("panic = %s, want one with %q", got, text)
		}
	}()
	f()
}

// later returns a promise that settles after d.
func later(c loop.Context, d time.Duration, v int, err error) *loop.Promise[int] {
	p, settle := loop.NewPromise[int](c)
	loop.After(c, d, func(*loop.Task) { settle(v, err) })
	return p
}

func pending(c loop.Context) *loop.Promise[int] {
	p, _ := loop.NewPromise[int](c)
	return p
}

// job runs work off the loop.
func job(c loop.Context, work func(context.Context) (int, error)) *loop.Promise[int] {
	p, ctx, settle := loop.Offload[int](c)
	go func() { settle(work(ctx)) }()
	return p
}

// outcome awaits p and logs its value or error, with the time.
func outcome[T any](r *rig, c loop.Context, p *loop.Promise[T]) {
	if v, err := p.Await(c); err != nil {
		r.stamp(err)
	} else {
		r.stamp(v)
	}
}
