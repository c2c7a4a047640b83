package loop_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

func TestPromise(t *testing.T) {
	onLoop(t, "the state is visible and changes once", "pending pending fulfilled fulfilled: 1 1@0s", func(r *rig, c *loop.Task) {
		p, settle := loop.NewPromise[int](c)
		r.log(p.State())
		r.log(p)
		settle(1, nil)
		settle(2, errBoom)
		r.log(p.State())
		r.log(p)
		outcome(r, c, p)
	})
	onLoop(t, "a rejected promise shows its error", "rejected rejected: boom boom@0s", func(r *rig, c *loop.Task) {
		p := loop.Reject[int](c, errBoom)
		r.log(p.State())
		r.log(p)
		outcome(r, c, p)
		wantPanic(r, "needs an error", func() { loop.Reject[int](c, nil) })
	})
	onLoop(t, "an async function that never awaits has settled on return", "fulfilled: 7", func(r *rig, c *loop.Task) {
		r.log(loop.Async(c, func(*loop.Task) (int, error) { return 7, nil }))
	})
	onLoop(t, "waiters resume in the order in which they came", "7@1ms 0 7@1ms 1 7@1ms 2", func(r *rig, c *loop.Task) {
		p := later(c, ms, 7, nil)
		for i := range 3 {
			loop.Go(c, plain(func(c *loop.Task) {
				outcome(r, c, p)
				r.log(i)
			}))
		}
	})
	onLoop(t, "Then maps a value, may await, and passes an error on", "#1@3ms boom@3ms", func(r *rig, c *loop.Task) {
		name := func(c *loop.Task, v int) (string, error) { return fmt.Sprint("#", v), loop.Sleep(c, 2*ms) }
		outcome(r, c, loop.Then(c, later(c, ms, 1, nil), name))
		outcome(r, c, loop.Then(c, loop.Reject[int](c, errBoom), name))
	})
	onLoop(t, "Catch recovers from an error, and passes a value on", "4@0s 1@0s", func(r *rig, c *loop.Task) {
		length := func(_ *loop.Task, err error) (int, error) { return len(err.Error()), nil }
		outcome(r, c, loop.Catch(c, loop.Reject[int](c, errBoom), length))
		outcome(r, c, loop.Catch(c, loop.Resolve(c, 1), length))
	})
	onLoop(t, "a reaction runs after cancellation, and can see it", "context canceled@0s", func(r *rig, c *loop.Task) {
		inner, cancel := loop.WithCancel(c)
		p := loop.Then(inner, loop.Resolve(c, 1), func(c *loop.Task, v int) (int, error) { return v, c.Err() })
		cancel()
		outcome(r, c, p)
	})
}

func TestCombinators(t *testing.T) {
	onLoop(t, "All keeps the order given", "[1 2]@5ms", func(r *rig, c *loop.Task) {
		ps := []*loop.Promise[int]{later(c, 5*ms, 1, nil), later(c, ms, 2, nil)}
		all := loop.All(c, ps...)
		clear(ps)
		outcome(r, c, all)
	})
	onLoop(t, "All fails at once, and leaves the rest running", "boom@1ms 1@5ms", func(r *rig, c *loop.Task) {
		slow := later(c, 5*ms, 1, nil)
		outcome(r, c, loop.All(c, slow, later(c, ms, 0, errBoom), later(c, 2*ms, 0, errOther)))
		outcome(r, c, slow)
	})
	onLoop(t, "Join awaits mixed types", "fulfilled: 1 fulfilled: a boom@6ms", func(r *rig, c *loop.Task) {
		number, text := later(c, 5*ms, 1, nil), loop.Resolve(c, "a")
		r.ok(loop.Join(c, number, text))
		r.log(number)
		r.log(text)
		r.stamp(loop.Join(c, pending(c), text, later(c, ms, 0, errBoom)))
	})
	onLoop(t, "AllSettled gives every outcome", "[{1 <nil>} {0 boom}]@5ms", func(r *rig, c *loop.Task) {
		outcome(r, c, loop.AllSettled(c, later(c, 5*ms, 1, nil), later(c, ms, 0, errBoom)))
	})
	onLoop(t, "Race takes the first to settle", "2@1ms boom@2ms", func(r *rig, c *loop.Task) {
		outcome(r, c, loop.Race(c, later(c, 5*ms, 0, errOther), later(c, ms, 2, nil)))
		outcome(r, c, loop.Race(c, pending(c), later(c, ms, 0, errBoom)))
	})
	onLoop(t, "Any takes the first value, or joins the errors", "2@2ms", func(r *rig, c *loop.Task) {
		outcome(r, c, loop.Any(c, later(c, ms, 0, errBoom), pending(c), later(c, 2*ms, 2, nil)))
		err := loop.Any(c, later(c, ms, 0, errBoom), loop.Reject[int](c, errOther)).Err(c)
		r.is(err, errBoom)
		r.is(err, errOther)
	})
	onLoop(t, "no promises at all", "[]@0s []@0s", func(r *rig, c *loop.Task) {
		outcome(r, c, loop.All[int](c))
		outcome(r, c, loop.AllSettled[int](c))
		r.ok(loop.Join(c))
		equal(r, "Race", fmt.Sprint(loop.Race[int](c).Err(c)), "loop: no promises to wait for")
		equal(r, "Any", fmt.Sprint(loop.Any[int](c).Err(c)), "loop: no promises to wait for")
	})
}

func TestMap(t *testing.T) {
	// nap sleeps for n ms, and fails for 2.
	nap := func(r *rig) func(*loop.Task, int) (int, error) {
		return func(c *loop.Task, n int) (int, error) {
			r.stamp(n)
			err := loop.Sleep(c, time.Duration(n)*ms)
			if err != nil {
				r.stamp("cancelled")
			} else if n == 2 {
				err = errBoom
			}
			return -n, err
		}
	}
	onLoop(t, "keeps to the limit and the order", "9@0s 1@0s 3@1ms 4@4ms [-9 -1 -3 -4]@9ms", func(r *rig, c *loop.Task) {
		outcome(r, c, loop.Map(c, []int{9, 1, 3, 4}, 2, nap(r)))
	})
	onLoop(t, "a failure cancels the rest and starts no more", "9@0s 2@0s boom@2ms cancelled@2ms", func(r *rig, c *loop.Task) {
		outcome(r, c, loop.Map(c, []int{9, 2, 3}, 2, nap(r)))
	})
	onLoop(t, "a timeout is not reported again for each call", "8@0s 9@0s", func(r *rig, c *loop.Task) {
		brief, cancel := loop.WithTimeout(c, ms)
		defer cancel()
		r.is(loop.Map(brief, []int{8, 9, 10}, 2, func(c *loop.Task, n int) (int, error) {
			r.stamp(n)
			return n, loop.Sleep(c, time.Hour)
		}).Err(brief), context.DeadlineExceeded)
	})
	onLoop(t, "no items, and no limit", "[]@0s", func(r *rig, c *loop.Task) {
		outcome(r, c, loop.Map(c, nil, 3, nap(r)))
		wantPanic(r, "at least 1", func() { loop.Map(c, []int{1}, 0, nap(r)) })
	})
}

func TestCallbacks(t *testing.T) {
	onLoop(t, "FromCallback takes the first call, from any goroutine", "true 1@5ms boom@5ms", func(r *rig, c *loop.Task) {
		outcome(r, c, loop.FromCallback(c, func(done func(error, int)) {
			r.log(r.loop.Held())
			time.AfterFunc(5*ms, func() {
				done(nil, 1)
				done(errOther, 2)
			})
		}))
		outcome(r, c, loop.FromCallback(c, func(done func(error, int)) { done(errBoom, 0) }))
	})
	onLoop(t, "cancelling frees the loop from a callback that never comes", "context deadline exceeded@5ms", func(r *rig, c *loop.Task) {
		brief, cancel := loop.WithTimeout(c, 5*ms)
		defer cancel()
		outcome(r, c, loop.FromCallback(brief, func(func(error, int)) {}))
	})
	onLoop(t, "ToCallback calls back as a microtask", "main 1 <nil> 0 boom task", func(r *rig, c *loop.Task) {
		r.ok(loop.Post(c, r.logs("task")))
		for _, p := range []*loop.Promise[int]{loop.Resolve(c, 1), loop.Reject[int](c, errBoom)} {
			loop.ToCallback(c, p, func(_ *loop.Task, err error, v int) { r.log(fmt.Sprint(v, err)) })
		}
		r.log("main")
	})
}

func TestCancellation(t *testing.T) {
	bubble(t, "work is cancelled with its context, unless detached", func(r *rig) {
		r.start("a", func(request *loop.Task) {
			c, cancel := loop.WithCancel(request)
			defer cancel()
			for _, c := range []loop.Context{c, loop.Detach(c)} {
				loop.After(c, ms, r.stamps("timer"))
				loop.Go(c, plain(func(c *loop.Task) { r.stamp(loop.Sleep(c, 2*ms)) }))
			}
		})
		r.ok(r.loop.Drain(context.Background()))
		r.wantTrace("context canceled@0s timer@1ms <nil>@2ms")
	})
	bubble(t, "Detach keeps values and drops the deadline", func(r *rig) {
		type key struct{}
		ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), key{}, "kept"), ms)
		defer cancel()
		var detached loop.Context
		r.ok(r.loop.Do(ctx, plain(func(c *loop.Task) { detached = loop.Detach(loop.Detach(c)) })))
		pause(time.Second)
		_, timed := detached.Deadline()
		equal(r, "has a deadline", timed, false)
		equal(r, "value", detached.Value(key{}), "kept")
		r.ok(context.Cause(detached))
		r.ok(r.loop.Close(context.Background()))
		r.is(context.Cause(detached), loop.ErrClosed)
	})
	onLoop(t, "a cancelled waiter returns at once and leaves the promise alone", "context deadline exceeded@1ms 7@5ms", func(r *rig, c *loop.Task) {
		p := loop.Async(c, func(c *loop.Task) (int, error) { return 7, loop.Sleep(c, 5*ms) })
		brief, cancel := loop.WithTimeout(c, ms)
		defer cancel()
		outcome(r, brief, p)
		outcome(r, c, p)
	})
	onLoop(t, "a settled promise gives its result to a cancelled waiter", "7@0s", func(r *rig, c *loop.Task) {
		ended, cancel := loop.WithCancel(c)
		cancel()
		outcome(r, ended, loop.Resolve(c, 7))
		r.is(loop.Yield(ended), context.Canceled)
	})
	onLoop(t, "a timeout passes while the loop is blocked", "", func(r *rig, c *loop.Task) {
		brief, cancel := loop.WithTimeout(c, ms)
		defer cancel()
		loop.Microtask(c, func(*loop.Task) {
			time.Sleep(10 * ms)
			r.is(brief.Err(), context.DeadlineExceeded)
		})
		r.is(loop.Sleep(brief, 5*ms), context.DeadlineExceeded)
	})
	bubble(t, "the error matches the cause too", func(r *rig) {
		var s loop.Scope
		s.Open(r.loop.Label("a"), nil)
		time.AfterFunc(ms, func() { s.Cancel(errBoom) })
		err := s.Run(func(c *loop.Task) error { return pending(c).Err(c) })
		r.is(err, context.Canceled)
		r.is(err, errBoom)
	})
}

func TestJobs(t *testing.T) {
	// write takes 5 ms whatever happens, and says whether it was cancelled.
	write := func(ctx context.Context) (int, error) {
		time.Sleep(5 * ms)
		if errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
			return -1, nil
		}
		return 1, nil
	}
	timed := func(name, trace string, test func(r *rig, c, brief loop.Context)) {
		onLoop(t, name, trace, func(r *rig, c *loop.Task) {
			brief, cancel := loop.WithTimeout(c, ms)
			defer cancel()
			test(r, c, brief)
		})
	}
	const left = "context deadline exceeded@1ms "

	timed("a cancelled Await cancels its own job and gives the real result", "-1@5ms", func(r *rig, c, brief loop.Context) {
		outcome(r, brief, job(c, write))
	})
	timed("a detached job is left to run", left+"1@5ms", func(r *rig, c, brief loop.Context) {
		p := job(loop.Detach(c), write)
		outcome(r, brief, p)
		outcome(r, c, p)
	})
	timed("another task's job is left to run", left+"1@5ms", func(r *rig, c, brief loop.Context) {
		p := job(c, write)
		r.ok(loop.Go(c, plain(func(*loop.Task) { outcome(r, brief, p) })).Err(c))
		outcome(r, c, p)
	})
	timed("a job that another task awaits is left to run", left+"1@5ms", func(r *rig, c, brief loop.Context) {
		p := job(c, write)
		loop.Go(c, plain(func(c *loop.Task) { outcome(r, c, p) }))
		outcome(r, brief, p)
	})
	timed("All does not wait for a cancelled job", left+"-1@5ms", func(r *rig, c, brief loop.Context) {
		p := job(brief, write)
		outcome(r, brief, loop.All(c, p))
		outcome(r, c, p)
	})
	onLoop(t, "Race does not wait for a loser", "2@1ms", func(r *rig, c *loop.Task) {
		outcome(r, c, loop.Race(c, job(c, write), later(c, ms, 2, nil)))
	})
	onLoop(t, "only the first settle counts, and it ends the job's context", "pending 1@0s", func(r *rig, c *loop.Task) {
		p, ctx, settle := loop.Offload[int](c)
		settle(1, nil)
		settle(2, nil)
		r.log(p)
		outcome(r, c, p)
		r.is(ctx.Err(), context.Canceled)
	})
}
