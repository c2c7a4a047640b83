package loop_test

import (
	"context"
	"fmt"
	"runtime/pprof"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

func sleeper(r *rig, c loop.Context, d time.Duration) {
	loop.Go(c, plain(func(c *loop.Task) { r.stamp(loop.Sleep(c, d)) }))
}

func TestRun(t *testing.T) {
	ctx := context.Background()
	bubble(t, "it ends when no timer or job is pending, and closes the loop", func(r *rig) {
		r.run(func(c *loop.Task) {
			loop.After(c, 2*ms, func(c *loop.Task) {
				job(c, func(context.Context) (int, error) { time.Sleep(3 * ms); return 0, nil })
			})
			loop.Go(c, plain(func(c *loop.Task) { r.stamp(pending(c).Err(c)) }))
		})
		r.wantTrace("loop: closed (context canceled)@5ms")
		r.is(r.loop.Run(ctx, plain(r.logs("ran"))), loop.ErrClosed)
	})
	bubble(t, "a failure of main cancels the rest", func(r *rig) {
		r.is(r.loop.Run(ctx, func(c *loop.Task) error {
			sleeper(r, loop.Detach(c), time.Hour)
			return errBoom
		}), errBoom)
		r.wantTrace("loop: closed (context canceled)@0s")
	})
	bubble(t, "so does the end of its context", func(r *rig) {
		brief, cancel := context.WithTimeout(ctx, 5*ms)
		defer cancel()
		r.is(r.loop.Run(brief, plain(func(c *loop.Task) {
			loop.Every(c, 3*ms, r.stamps("tick"))
		})), context.DeadlineExceeded)
		r.is(loop.Run(brief, plain(r.logs("ran"))), context.DeadlineExceeded)
		r.wantTrace("tick@3ms")
	})
	bubble(t, "a main that nothing can wake is an error", func(r *rig) {
		r.is(r.loop.Run(ctx, func(c *loop.Task) error { return pending(c).Err(c) }), loop.ErrStuck)
	})
	onLoop(t, "a timeout can wake it", "context deadline exceeded@1h0m0s", func(r *rig, c *loop.Task) {
		timed, cancel := loop.WithTimeout(c, time.Hour)
		defer cancel()
		outcome(r, timed, pending(c))
	})
}

func TestDo(t *testing.T) {
	ctx := context.Background()
	bubble(t, "it returns the error, and what was never awaited runs on without its context", func(r *rig) {
		brief, cancel := context.WithTimeout(ctx, time.Second)
		r.is(r.loop.Do(brief, func(c *loop.Task) error {
			sleeper(r, c, time.Hour)
			return errBoom
		}), errBoom)
		cancel()
		r.ok(r.loop.Drain(ctx))
		r.wantTrace("<nil>@1h0m0s")
	})
	bubble(t, "the end of its context cancels its work", func(r *rig) {
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		r.is(r.loop.Do(brief, func(c *loop.Task) error {
			sleeper(r, c, time.Hour)
			return loop.Sleep(c, time.Hour)
		}), context.DeadlineExceeded)
		r.ok(r.loop.Drain(ctx))
		r.wantTrace("context deadline exceeded@1s")
	})
	bubble(t, "it panics on another loop, which could be waiting for this one", func(r *rig) {
		other := loop.New(loop.Options{})
		r.do(func(*loop.Task) {
			wantPanic(r, "Do was called on the loop", func() { _ = other.Do(ctx, plain(r.logs("ran"))) })
		})
		r.ok(other.Close(ctx))
		r.wantTrace("")
	})
	bubble(t, "with a loop's context, work shares that lifetime", func(r *rig) {
		r.ok(r.loop.Do(r.loop.Context(), plain(func(c *loop.Task) { sleeper(r, c, ms) })))
		r.ok(r.loop.Drain(ctx))
		r.wantTrace("<nil>@1ms")
	})
	bubble(t, "a caller that gives up loses its turn and no other", func(r *rig) {
		release := r.hold()
		brief, cancel := context.WithTimeout(ctx, ms)
		defer cancel()
		r.is(r.loop.Do(brief, plain(r.logs("ran"))), context.DeadlineExceeded)
		r.start("next", r.logs("next"))
		release()
		r.is(r.loop.Do(brief, plain(r.logs("ran"))), context.DeadlineExceeded)
		r.wantTrace("next")
	})
	bubble(t, "it does not run if cancelled by the turn before", func(r *rig) {
		for range 50 {
			inner, cancel := context.WithCancel(ctx)
			release := r.hold()
			r.ok(loop.Post(r.loop.Context(), func(*loop.Task) { cancel() }))
			go func() { r.is(r.loop.Do(inner, plain(r.logs("ran"))), context.Canceled) }()
			synctest.Wait()
			release()
		}
		r.wantTrace("")
	})
	t.Run("the goroutine gets its profiler labels back", func(t *testing.T) {
		profile := func() string {
			var b strings.Builder
			_ = pprof.Lookup("goroutine").WriteTo(&b, 1)
			return b.String()
		}
		r := newRig(t, -1)
		pprof.Do(ctx, pprof.Labels("mine", "yes"), func(ctx context.Context) {
			r.ok(r.loop.Do(ctx, plain(func(*loop.Task) {
				equal(t, "labelled during the turn", strings.Contains(profile(), `"route":"main"`), true)
			})))
			equal(t, "label restored", strings.Contains(profile(), `"mine":"yes"`), true)
		})
		r.ok(r.loop.Close(ctx))
	})
}

type (
	userKey        struct{}
	requestContext struct{ loop.Context }
)

func (c requestContext) Value(key any) any {
	if key == (userKey{}) {
		return "admin"
	}
	return c.Context.Value(key)
}

func TestScope(t *testing.T) {
	open := func(r *rig) (*loop.Scope, loop.Context, *origin) {
		s, o := new(loop.Scope), new(origin)
		return s, s.Open(r.loop.Label("a"), o), o
	}
	bubble(t, "work that never waits is not watched", func(r *rig) {
		s, c, o := open(r)
		r.ok(s.Run(func(c *loop.Task) error { return loop.Resolve(c, 1).Err(c) }))
		s.Cancel(nil)
		r.is(c.Err(), context.Canceled)
		equal(r, "WatchCancel calls", o.watched, 0)
	})
	bubble(t, "work that waits is watched once", func(r *rig) {
		s, _, o := open(r)
		defer s.Cancel(nil)
		r.ok(s.Run(plain(func(c *loop.Task) {
			r.ok(loop.Sleep(c, ms))
			r.ok(loop.Sleep(c, ms))
		})))
		equal(r, "WatchCancel calls", o.watched, 1)
	})
	bubble(t, "a server's own context type carries its values into tasks", func(r *rig) {
		s, c, _ := open(r)
		c = requestContext{c}
		r.ok(s.Run(plain(func(*loop.Task) {
			for _, c := range []loop.Context{c, loop.Detach(c)} {
				loop.Go(c, plain(func(c *loop.Task) { r.log(fmt.Sprint(loop.Sleep(c, ms), " ", c.Value(userKey{}))) }))
			}
		})))
		s.Cancel(nil)
		r.ok(r.loop.Drain(context.Background()))
		r.wantTrace("context canceled admin <nil> admin")
	})
	bubble(t, "the first cause is kept", func(r *rig) {
		s, c, _ := open(r)
		s.Cancel(errBoom)
		s.Cancel(nil)
		r.is(context.Cause(c), errBoom)
	})
	t.Run("a turn that never awaits allocates nothing", func(t *testing.T) {
		r := newRig(t, -1)
		label, nothing := r.loop.Label("a"), plain(func(*loop.Task) {})
		scopes := make([]loop.Scope, 101)
		equal(t, "allocations", testing.AllocsPerRun(100, func() {
			s := &scopes[0]
			scopes = scopes[1:]
			s.Open(label, nil)
			_ = s.Run(nothing)
			s.Cancel(nil)
		}), 0)
		r.ok(r.loop.Close(context.Background()))
	})
}

type closer func(context.Context) error

func (f closer) Close(ctx context.Context) error { return f(ctx) }

func TestDrainAndClose(t *testing.T) {
	ctx := context.Background()
	bubble(t, "Drain waits for timers, and leaves the loop open", func(r *rig) {
		r.do(func(c *loop.Task) { loop.Every(loop.Detach(c), 3*ms, r.stamps("tick")) })
		brief, cancel := context.WithTimeout(ctx, 7*ms)
		defer cancel()
		r.is(r.loop.Drain(brief), context.DeadlineExceeded)
		time.AfterFunc(ms, r.loop.StopTimers)
		r.ok(r.loop.Drain(ctx))
		r.do(r.stamps("open"))
		r.wantTrace("tick@3ms tick@6ms open@8ms")
	})
	bubble(t, "Close cancels every task and waits for its clean-up", func(r *rig) {
		wait := func(c *loop.Task) {
			r.is(pending(c).Err(c), loop.ErrClosed)
			r.is(loop.Yield(c), loop.ErrClosed)
			r.log("done")
		}
		r.start("a", wait)
		go r.do(wait)
		r.do(func(c *loop.Task) { loop.Go(loop.Detach(c), plain(wait)) })
		synctest.Wait()
		r.ok(r.loop.Close(ctx))
		r.wantTrace("done done done")
	})
	bubble(t, "a closed loop refuses work, even if it was queued", func(r *rig) {
		refused := func() {
			r.is(r.request("a", "", r.logs("ran")), loop.ErrClosed)
		}
		release := r.hold()
		go refused()
		go func() { r.is(r.loop.Do(ctx, plain(r.logs("ran"))), loop.ErrClosed) }()
		synctest.Wait()
		go func() { r.ok(r.loop.Close(ctx)) }()
		synctest.Wait()
		release()
		refused()
		r.is(loop.Post(r.loop.Context(), r.logs("ran")), loop.ErrClosed)
		r.wantTrace("")
	})
	bubble(t, "Close waits for a job, and can be tried again", func(r *rig) {
		r.start("a", func(c *loop.Task) {
			outcome(r, c, job(c, func(context.Context) (int, error) { time.Sleep(5 * ms); return 7, nil }))
		})
		brief, cancel := context.WithTimeout(ctx, ms)
		defer cancel()
		r.is(r.loop.Close(brief), context.DeadlineExceeded)
		r.ok(r.loop.Close(ctx))
		r.wantTrace("7@5ms")
	})
	bubble(t, "resources open once, and close after the tasks, last first", func(r *rig) {
		for _, key := range []string{"a", "b", "a"} {
			loop.Resource(r.loop, key, func() closer {
				r.log("+" + key)
				return func(context.Context) error { r.log("-" + key); return nil }
			})
		}
		r.start("a", func(c *loop.Task) { _ = pending(c).Err(c); r.log("task") })
		r.ok(r.loop.Close(ctx))
		r.wantTrace("+a +b task -b -a")
	})
}
