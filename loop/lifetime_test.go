package loop_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

// slow is a job that takes d unless it is cancelled, and then logs how it ended.
func slow(r *rig, c loop.Context, name string, d time.Duration) *loop.Promise[int] {
	return job(c, func(ctx context.Context) (int, error) {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
		err := ctx.Err()
		_ = loop.Post(r.loop.Context(), r.stamps(fmt.Sprint(name, ":", err)))
		return 0, err
	})
}

// afterRequest runs a subtest as a request, and checks the trace once the loop is idle.
func afterRequest(t *testing.T, name, trace string, handler func(*rig, *loop.Task)) {
	t.Helper()
	bubble(t, name, func(r *rig) {
		r.ok(r.request("route", "id", func(c *loop.Task) { handler(r, c) }))
		r.ok(r.loop.Drain(context.Background()))
		r.wantTrace(trace)
	})
}

func TestWorkThatWasNeverAwaitedRunsOn(t *testing.T) {
	afterRequest(t, "a job, a task and a timer", "job:<nil>@1s <nil>@2s timer@3s", func(r *rig, c *loop.Task) {
		slow(r, c, "job", time.Second)
		sleeper(r, c, 2*time.Second)
		loop.After(c, 3*time.Second, r.stamps("timer"))
	})
	afterRequest(t, "also under the request's context, which closures capture", "late:<nil>@3s <nil>@3s", func(r *rig, c *loop.Task) {
		loop.After(c, time.Second, func(*loop.Task) {
			r.is(c.Err(), context.Canceled)
			r.ok(loop.Sleep(c, time.Second))
			r.ok(loop.Yield(c))
			r.stamp(slow(r, c, "late", time.Second).Err(c))
		})
	})
	afterRequest(t, "a task that awaits an event", "7 <nil>@1s", func(r *rig, c *loop.Task) {
		var events loop.Emitter[int]
		loop.Go(c, plain(func(*loop.Task) { r.stamp(fmt.Sprint(events.Next(c))) }))
		loop.After(c, time.Second, func(t *loop.Task) { events.Emit(t, 7) })
	})
	afterRequest(t, "through reactions and combinations", "a:<nil>@1s b:<nil>@2s c:<nil>@3s d:<nil>@4s", func(r *rig, c *loop.Task) {
		both := loop.All(c, slow(r, c, "a", time.Second), slow(r, c, "b", 2*time.Second))
		next := loop.Then(c, both, func(t *loop.Task, _ []int) (int, error) { return slow(r, t, "c", time.Second).Await(t) })
		loop.ToCallback(c, next, func(t *loop.Task, _ error, _ int) { slow(r, t, "d", time.Second) })
	})
	afterRequest(t, "the loser of a race that nobody awaited", "a:<nil>@1s b:<nil>@2s", func(r *rig, c *loop.Task) {
		loop.Race(c, slow(r, c, "a", time.Second), slow(r, c, "b", 2*time.Second))
	})
	afterRequest(t, "what an awaited task or a call of Map leaves behind", "a:<nil>@1s b:<nil>@2s", func(r *rig, c *loop.Task) {
		r.ok(loop.Go(c, plain(func(t *loop.Task) { slow(r, t, "a", time.Second) })).Err(c))
		r.ok(loop.Map(c, []int{1}, 1, func(t *loop.Task, _ int) (int, error) { slow(r, t, "b", 2*time.Second); return 0, nil }).Err(c))
	})
	afterRequest(t, "what is posted or a microtask", "a:<nil>@1s b:<nil>@2s", func(r *rig, c *loop.Task) {
		loop.Microtask(c, func(t *loop.Task) { r.ok(slow(r, t, "a", time.Second).Err(t)) })
		r.ok(loop.Post(c, func(t *loop.Task) { r.ok(slow(r, t, "b", 2*time.Second).Err(t)) }))
	})
	afterRequest(t, "a race in a task that runs on keeps its loser", "a:<nil>@1s b:<nil>@2s", func(r *rig, c *loop.Task) {
		loop.Go(c, func(t *loop.Task) error {
			b := slow(r, t, "b", 2*time.Second)
			r.ok(loop.Race(t, slow(r, t, "a", time.Second), b).Err(t))
			r.ok(loop.Sleep(t, 500*ms))
			return b.Err(t)
		})
		r.ok(loop.Sleep(c, 1200*ms))
	})
	afterRequest(t, "a detached job, even if it was given up on", "job:<nil>@3s", func(r *rig, c *loop.Task) {
		loop.After(c, time.Minute, func(*loop.Task) {})
		brief, cancel := loop.WithTimeout(c, time.Second)
		defer cancel()
		r.is(slow(r, loop.Detach(c), "job", 3*time.Second).Err(brief), context.DeadlineExceeded)
	})
	bubble(t, "a timer that starts too late is reported", func(r *rig) {
		var kept *loop.Task
		r.start("route", func(c *loop.Task) { kept = c })
		r.do(func(*loop.Task) { loop.After(kept, time.Second, r.logs("ran")) })
		r.wantFailures(loop.ErrTimerDropped.Error())
	})
	bubble(t, "another request cannot give it up", func(r *rig) {
		var shared *loop.Promise[int]
		r.start("owner", func(c *loop.Task) {
			shared = slow(r, c, "job", 3*time.Second)
			r.ok(loop.Sleep(c, 2*time.Second))
		})
		r.start("other", func(c *loop.Task) {
			brief, cancel := loop.WithTimeout(c, time.Second)
			defer cancel()
			r.is(shared.Err(brief), context.DeadlineExceeded)
		})
		r.ok(r.loop.Drain(context.Background()))
		r.wantTrace("job:<nil>@3s")
	})
	bubble(t, "its failure is reported", func(r *rig) {
		r.start("route", func(c *loop.Task) {
			job(c, func(context.Context) (int, error) { time.Sleep(time.Second); return 0, errBoom })
		})
		pause(time.Second)
		r.wantFailures("boom")
	})
	bubble(t, "work that starts too late is reported", func(r *rig) {
		var kept *loop.Task
		r.start("route", func(c *loop.Task) { kept = c })
		r.do(func(*loop.Task) { job(kept, func(ctx context.Context) (int, error) { return 0, context.Cause(ctx) }) })
		r.wantFailures("loop: the request or call that it belongs to has ended (context canceled)")
	})
	bubble(t, "a timer that shutdown stops is reported", func(r *rig) {
		r.start("route", func(c *loop.Task) { loop.After(c, time.Hour, r.logs("ran")) })
		r.loop.StopTimers()
		r.wantFailures(loop.ErrTimerDropped.Error())
	})
	bubble(t, "End says when it is over", func(r *rig) {
		var s loop.Scope
		s.Open(r.loop.Label("route"), nil)
		r.ok(s.Run(plain(func(c *loop.Task) { loop.After(c, time.Second, func(t *loop.Task) { sleeper(r, t, time.Second) }) })))
		<-s.End(nil).Done()
		equal(r, "time", time.Since(r.began), 2*time.Second)
		equal(r, "a second End", s.End(nil), nil)
	})
}

func TestAnEndCancelsTheRest(t *testing.T) {
	for _, busy := range []bool{false, true} {
		check := func(name, trace string, handler func(*rig, *loop.Task)) {
			afterRequest(t, fmt.Sprintf("%s, while other work runs on: %v", name, busy), trace, func(r *rig, c *loop.Task) {
				if busy {
					loop.After(c, time.Minute, func(*loop.Task) {})
				}
				handler(r, c)
			})
		}
		check("the loser of a race", "a:<nil>@1s b:context canceled@1s", func(r *rig, c *loop.Task) {
			r.ok(loop.Race(c, slow(r, c, "a", time.Second), slow(r, c, "b", time.Hour)).Err(c))
		})
		check("the loser of a race that was awaited late", "a:<nil>@1s b:context canceled@2s", func(r *rig, c *loop.Task) {
			race := loop.Race(c, slow(r, c, "a", time.Second), slow(r, c, "b", time.Hour))
			r.ok(loop.Sleep(c, 2*time.Second))
			r.ok(race.Err(c))
		})
		for _, delay := range []time.Duration{0, 2 * time.Second} {
			trace := fmt.Sprint("a:<nil>@1s b:context canceled@", max(delay, time.Second))
			check(fmt.Sprint("the loser of a race behind a reaction, awaited after ", delay), trace, func(r *rig, c *loop.Task) {
				race := loop.Race(c, slow(r, c, "a", time.Second), slow(r, c, "b", time.Hour))
				next := loop.Then(c, race, func(_ *loop.Task, n int) (int, error) { return n, nil })
				r.ok(loop.Sleep(c, delay))
				r.ok(next.Err(c))
			})
		}
		check("the loser of a race that ended before its All was awaited", "a:<nil>@1s c:<nil>@3s b:context canceled@3s", func(r *rig, c *loop.Task) {
			race := loop.Race(c, slow(r, c, "a", time.Second), slow(r, c, "b", time.Hour))
			all := loop.All(c, race, slow(r, c, "c", 3*time.Second))
			r.ok(loop.Sleep(c, 2*time.Second))
			r.ok(all.Err(c))
		})
		check("a task and its job, behind a reaction", "job:context canceled@1s", func(r *rig, c *loop.Task) {
			task := loop.Async(c, func(t *loop.Task) (int, error) { return slow(r, t, "job", time.Hour).Await(t) })
			brief, cancel := loop.WithTimeout(c, time.Second)
			defer cancel()
			r.is(loop.Then(c, task, func(*loop.Task, int) (int, error) { return 0, nil }).Err(brief), context.DeadlineExceeded)
		})
		check("repeating timers and listeners", "0@1s", func(r *rig, c *loop.Task) {
			var events loop.Emitter[int]
			events.On(c, func(*loop.Task, int) { r.log("heard") })
			loop.Every(c, time.Second, r.logs("tick"))
			loop.After(c, time.Second, func(t *loop.Task) { r.stamp(events.Emit(t, 1)) })
		})
	}
}

func TestCancellingCancelsWorkThatWasNeverAwaited(t *testing.T) {
	afterRequest(t, "WithCancel", "job:context canceled@0s", func(r *rig, c *loop.Task) {
		inner, cancel := loop.WithCancel(c)
		timed, release := loop.WithTimeout(inner, time.Hour)
		defer release()
		slow(r, timed, "job", time.Minute)
		loop.After(inner, time.Second, r.logs("timer"))
		cancel()
	})
	bubble(t, "a timeout, also after its cancel", func(r *rig) {
		r.start("route", func(c *loop.Task) {
			timed, cancel := loop.WithTimeout(c, 2*time.Second)
			defer cancel()
			slow(r, timed, "quick", time.Second)
			slow(r, timed, "slow", time.Hour)
		})
		r.ok(r.loop.Drain(context.Background()))
		r.wantTrace("quick:<nil>@1s slow:context deadline exceeded@2s")
		r.wantFailures("context deadline exceeded")
	})
	afterRequest(t, "but not middleware whose handler has returned", "job:<nil>@1h0m0s", func(r *rig, c *loop.Task) {
		timed, release := loop.WithTimeout(c, time.Second)
		defer release()
		inner, cancel := loop.WithCancel(timed)
		defer cancel()
		slow(r, inner, "job", time.Hour)
		loop.Outlive(inner)
	})
}

// Whatever the nesting, a job that nobody awaits runs to its end, and nothing is left afterwards.
func TestNestedWorkRunsOn(t *testing.T) {
	for seed := range uint64(200) {
		synctest.Test(t, func(t *testing.T) {
			r, random := newRig(t, -1), rand.New(rand.NewPCG(seed, 1))
			var jobs []*loop.Promise[int]
			var work func(c loop.Context, depth int)
			work = func(c loop.Context, depth int) {
				d := time.Duration(1+random.IntN(50)) * ms
				jobs = append(jobs, slow(r, c, "job", d))
				next := func(own *loop.Task) { work([]loop.Context{own, c}[random.IntN(2)], depth-1) }
				for range min(depth, random.IntN(3)) {
					switch random.IntN(5) {
					case 0:
						loop.After(c, d, next)
					case 1:
						loop.Go(c, plain(func(own *loop.Task) { r.ok(loop.Sleep(c, d)); next(own) }))
					case 2:
						loop.Then(c, slow(r, c, "source", d), func(own *loop.Task, _ int) (int, error) { next(own); return 0, nil })
					case 3:
						r.ok(loop.Post(c, next))
					default:
						timed, cancel := loop.WithTimeout(c, time.Hour)
						work(timed, depth-1)
						cancel()
					}
				}
			}
			var s loop.Scope
			s.Open(r.loop.Label("route"), nil)
			r.ok(s.Run(plain(func(c *loop.Task) { work(c, 5) })))
			<-s.End(nil).Done()
			synctest.Wait()
			if slices.ContainsFunc(jobs, func(p *loop.Promise[int]) bool { return p.State() != loop.Fulfilled }) || time.Since(r.began) > time.Second {
				t.Errorf("seed %d: after %v, the jobs are %v", seed, time.Since(r.began), jobs)
			}
			r.ok(r.loop.Close(context.Background()))
		})
	}
}
