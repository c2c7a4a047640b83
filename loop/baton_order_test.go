package loop_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

func TestOneAtATime(t *testing.T) {
	bubble(t, "a task that blocks keeps the loop", func(r *rig) {
		r.start("a", func(*loop.Task) {
			loop.After(r.loop.Context(), ms, r.stamps("timer"))
			time.Sleep(10 * ms)
			r.stamp("a")
		})
		r.start("b", r.stamps("b"))
		pause(time.Second)
		r.wantTrace("a@10ms b@10ms timer@10ms")
	})
	bubble(t, "a task that awaits lets others run", func(r *rig) {
		r.start("a", func(c *loop.Task) {
			r.ok(loop.Sleep(c, 10*ms))
			r.stamp("a")
		})
		r.start("b", r.stamps("b"))
		pause(time.Second)
		r.wantTrace("b@0s a@10ms")
	})
	t.Run("each turn happens before the next", func(t *testing.T) {
		r := newRig(t, -1)
		count := 0
		var wg sync.WaitGroup
		for range 16 {
			wg.Go(func() {
				for range 200 {
					r.do(func(c *loop.Task) {
						count++
						r.ok(loop.Yield(c))
						count++
					})
				}
			})
		}
		wg.Wait()
		r.ok(r.loop.Close(context.Background()))
		equal(t, "count", count, 16*200*2)
	})
}

func TestOrder(t *testing.T) {
	onLoop(t, "the caller, then microtasks, then tasks", "async caller microtask resumed task", func(r *rig, c *loop.Task) {
		r.ok(loop.Post(c, r.logs("task")))
		loop.Microtask(c, r.logs("microtask"))
		loop.Go(c, plain(func(c *loop.Task) {
			r.log("async")
			r.ok(loop.Resolve(c, 0).Err(c))
			r.log("resumed")
		}))
		r.log("caller")
	})
	onLoop(t, "nested callers resume innermost first", "inner middle outer", func(r *rig, c *loop.Task) {
		loop.Go(c, plain(func(c *loop.Task) {
			loop.Go(c, plain(r.logs("inner")))
			r.log("middle")
		}))
		r.log("outer")
	})
	onLoop(t, "a microtask's microtask runs before any task", "1 2 3 task", func(r *rig, c *loop.Task) {
		r.ok(loop.Post(c, r.logs("task")))
		loop.Microtask(c, func(c *loop.Task) {
			r.log(1)
			loop.Microtask(c, r.logs(3))
		})
		loop.Microtask(c, r.logs(2))
	})
	onLoop(t, "Await on a settled promise yields to microtasks only", "microtask main task", func(r *rig, c *loop.Task) {
		r.ok(loop.Post(c, r.logs("task")))
		loop.Microtask(c, r.logs("microtask"))
		r.ok(loop.Resolve(c, 0).Err(c))
		r.log("main")
	})
	onLoop(t, "Yield goes behind the tasks that are queued", "first main second", func(r *rig, c *loop.Task) {
		r.ok(loop.Post(c, func(c *loop.Task) {
			r.log("first")
			r.ok(loop.Post(c, r.logs("second")))
		}))
		r.ok(loop.Yield(c))
		r.log("main")
	})
	bubble(t, "requests, jobs, timers and posts share one queue", func(r *rig) {
		var settle func(int, error)
		r.start("setup", func(c *loop.Task) {
			loop.After(c, 2*ms, r.logs("timer"))
			var p *loop.Promise[int]
			p, _, settle = loop.Offload[int](c)
			r.ok(p.Err(c))
			r.log("job")
			r.ok(loop.Sleep(c, time.Second))
		})
		release := r.hold()
		r.start("a", r.logs("a"))
		settle(0, nil)
		pause(2 * ms)
		r.ok(loop.Post(r.loop.Context(), r.logs("post")))
		r.start("b", r.logs("b"))
		release()
		r.wantTrace("a job timer post b")
		pause(time.Second)
	})
	bubble(t, "nothing overtakes in a long queue", func(r *rig) {
		release := r.hold()
		var want []string
		for i := range 1000 {
			r.ok(loop.Post(r.loop.Context(), r.logs(i)))
			want = append(want, fmt.Sprint(i))
		}
		release()
		equal(r, "trace", fmt.Sprint(r.trace), fmt.Sprint(want))
	})
}

func TestHolderIsAGoroutine(t *testing.T) {
	onLoop(t, "Await suspends the running task, whoever's context it is given", "caller inner", func(r *rig, outer *loop.Task) {
		loop.Go(outer, plain(func(*loop.Task) {
			r.ok(later(outer, ms, 0, nil).Err(outer))
			r.log("inner")
		}))
		r.log("caller")
	})
	onLoop(t, "Held is true only for the holder", "true false", func(r *rig, c *loop.Task) {
		elsewhere := make(chan bool)
		go func() { elsewhere <- r.loop.Held() }()
		r.log(loop.Of(c).Held())
		r.log(<-elsewhere)
	})
	onLoop(t, "calls that would wait for themselves panic", "", func(r *rig, c *loop.Task) {
		ctx, nothing := context.Background(), plain(r.logs("ran"))
		wantPanic(r, "Do was called on the loop", func() { _ = r.loop.Do(ctx, nothing) })
		wantPanic(r, "Run was called on the loop", func() { _ = r.loop.Run(ctx, nothing) })
		wantPanic(r, "Drain was called on the loop", func() { _ = r.loop.Drain(ctx) })
		wantPanic(r, "Close was called on the loop", func() { _ = r.loop.Close(ctx) })
		r.ok(c.Err())
	})
	onLoop(t, "a promise of another loop is refused", "", func(r *rig, c *loop.Task) {
		var foreign *loop.Promise[int]
		r.ok(loop.Run(context.Background(), plain(func(c *loop.Task) { foreign = loop.Resolve(c, 1) })))
		wantPanic(r, "another loop", func() { loop.All(c, foreign) })
		wantPanic(r, "another loop", func() { loop.Then(c, foreign, func(*loop.Task, int) (int, error) { return 0, nil }) })
		wantPanic(r, "off the loop", func() { _ = foreign.Err(c) })
	})

	for _, state := range []string{"idle", "busy"} {
		bubble(t, "loop-only calls panic and change nothing while the loop is "+state, func(r *rig) {
			testLoopOnly(r, state == "busy")
		})
	}
}

func testLoopOnly(r *rig, busy bool) {
	var (
		c            = r.loop.Context()
		p            *loop.Promise[int]
		settle       func(int, error)
		off, release func()
		events       loop.Emitter[int]
		lock         loop.Lock[int]
		flight       loop.Flight[int, int]
		scope        loop.Scope

		callback = r.logs("ran")
		listener = func(*loop.Task, int) { r.log("ran") }
		body     = func(*loop.Task) (int, error) { r.log("ran"); return 0, nil }
		each     = func(c *loop.Task, _ int) (int, error) { return body(c) }
	)
	scope.Open(r.loop.Label("scope"), nil)
	r.do(func(*loop.Task) {
		p, settle = loop.NewPromise[int](c)
		off = events.On(c, func(*loop.Task, int) { r.log("heard") })
		release, _ = lock.Acquire(c, 1)
	})
	resume := func() {}
	if busy {
		resume = r.hold()
	}

	for name, call := range map[string]func(){
		"After":            func() { loop.After(c, 0, callback) },
		"All":              func() { loop.All(c, p) },
		"AllSettled":       func() { loop.AllSettled(c, p) },
		"Any":              func() { loop.Any(c, p) },
		"Async":            func() { loop.Async(c, body) },
		"Await":            func() { _, _ = p.Await(c) },
		"Catch":            func() { loop.Catch(c, p, func(c *loop.Task, _ error) (int, error) { return body(c) }) },
		"Emitter.Emit":     func() { events.Emit(c, 1) },
		"Emitter.Next":     func() { _, _ = events.Next(c) },
		"Emitter.On":       func() { events.On(c, listener) },
		"Emitter.Once":     func() { events.Once(c, listener) },
		"Every":            func() { loop.Every(c, 0, callback) },
		"Flight.Do":        func() { _, _ = flight.Do(c, 1, body) },
		"Flight.Forget":    func() { flight.Forget(c, 1) },
		"FromCallback":     func() { loop.FromCallback(c, func(func(error, int)) { r.log("ran") }) },
		"Go":               func() { loop.Go(c, plain(callback)) },
		"Join":             func() { _ = loop.Join(c, p) },
		"Lock.Acquire":     func() { _, _ = lock.Acquire(c, 2) },
		"Map":              func() { loop.Map(c, []int{1}, 1, each) },
		"Microtask":        func() { loop.Microtask(c, callback) },
		"NewPromise":       func() { loop.NewPromise[int](c) },
		"Offload":          func() { loop.Offload[int](c) },
		"Race":             func() { loop.Race(c, p) },
		"Reject":           func() { loop.Reject[int](c, errBoom) },
		"Resolve":          func() { loop.Resolve(c, 1) },
		"Scope.Timing":     func() { scope.Timing() },
		"Sleep":            func() { _ = loop.Sleep(c, 0) },
		"Then":             func() { loop.Then(c, p, each) },
		"ToCallback":       func() { loop.ToCallback(c, p, func(c *loop.Task, _ error, _ int) { callback(c) }) },
		"Yield":            func() { _ = loop.Yield(c) },
		"cache.Get":        func() { loop.MustHold(c, "cache.Get") },
		"off function":     off,
		"release function": release,
		"settle function":  func() { settle(1, nil) },
	} {
		wantPanic(r, name+" was called off the loop", call)
		if s := r.loop.Stats(); s.Tasks+s.Timers+s.Jobs+s.Suspended != 0 {
			r.Errorf("%s left work behind: %+v", name, s)
		}
	}

	resume()
	equal(r, "state", p.State(), loop.Pending)
	r.run(func(c *loop.Task) {
		settle(1, nil)
		events.Emit(c, 1)
		brief, cancel := loop.WithTimeout(c, ms)
		defer cancel()
		_, err := lock.Acquire(brief, 2)
		r.ok(err)
		_, err = lock.Acquire(brief, 1)
		r.is(err, context.DeadlineExceeded)
	})
	r.wantTrace("heard")
}
