package loop_test

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

func liveObjects() int {
	synctest.Wait()
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int(m.HeapObjects)
}

// Each step is repeated under a context, a promise, an emitter and a lock that all
// live on. A step that leaked would leave at least one object a round.
func TestNothingAccumulates(t *testing.T) {
	type world struct {
		forever *loop.Promise[int]
		events  loop.Emitter[int]
		lock    loop.Lock[*int]
		flight  loop.Flight[*int, int]
		locked  *int
		latest  loop.Context
	}
	cancelled := func(f func(loop.Context, *world)) func(*loop.Task, *world) {
		return func(c *loop.Task, w *world) {
			inner, cancel := loop.WithCancel(c)
			loop.Microtask(c, func(*loop.Task) { cancel() })
			f(inner, w)
			_ = loop.Sleep(c, ms)
		}
	}
	nothing := func(*loop.Task) {}
	for name, step := range map[string]func(*loop.Task, *world){
		"cancelled Await":    cancelled(func(c loop.Context, w *world) { _ = w.forever.Err(c) }),
		"cancelled Join":     cancelled(func(c loop.Context, w *world) { _ = loop.Join(c, w.forever) }),
		"cancelled Sleep":    cancelled(func(c loop.Context, _ *world) { _ = loop.Sleep(c, time.Hour) }),
		"cancelled timer":    cancelled(func(c loop.Context, _ *world) { loop.Every(c, time.Hour, nothing) }),
		"cancelled listener": cancelled(func(c loop.Context, w *world) { w.events.On(c, func(*loop.Task, int) {}) }),
		"cancelled Acquire":  cancelled(func(c loop.Context, w *world) { _, _ = w.lock.Acquire(c, w.locked) }),
		"lost Race":          func(c *loop.Task, w *world) { _ = loop.Race(c, w.forever, loop.Resolve(c, 1)).Err(c) },
		"observed failure":   func(c *loop.Task, _ *world) { _ = loop.Reject[int](c, errBoom).Err(c) },
		"stopped timer":      func(c *loop.Task, _ *world) { loop.After(c, time.Hour, nothing).Stop() },
		"removed listener":   func(c *loop.Task, w *world) { w.events.On(c, func(*loop.Task, int) {})() },
		"job":                func(c *loop.Task, _ *world) { _ = job(c, func(context.Context) (int, error) { return 0, nil }).Err(c) },
		"callback": func(c *loop.Task, _ *world) {
			_ = loop.FromCallback(c, func(done func(error, int)) { done(nil, 0) }).Err(c)
		},
		"released key": func(c *loop.Task, w *world) {
			release, _ := w.lock.Acquire(c, new(int))
			release()
		},
		"finished flight": func(c *loop.Task, w *world) {
			_, _ = w.flight.Do(c, new(int), func(*loop.Task) (int, error) { return 0, nil })
		},
		"timer that rearms itself, detached": func(c *loop.Task, w *world) {
			loop.After(loop.Detach(w.latest), ms, func(c *loop.Task) { w.latest = c })
			_ = loop.Sleep(c, ms)
		},
	} {
		onLoop(t, name, "", func(r *rig, c *loop.Task) {
			const rounds = 1000
			w := &world{forever: pending(c), locked: new(int), latest: c}
			_, _ = w.lock.Acquire(c, w.locked)
			before := liveObjects()
			for range rounds {
				step(c, w)
			}
			if grew := liveObjects() - before; grew > rounds/4 {
				r.Errorf("%d rounds left %d objects", rounds, grew)
			}
			runtime.KeepAlive(w)
		})
	}
}

func TestASettledPromiseLetsGoOfItsRequest(t *testing.T) {
	bubble(t, "in a cache", func(r *rig) {
		var cache []*loop.Promise[int]
		before := liveObjects()
		for range 1000 {
			r.do(func(c *loop.Task) {
				cache = append(cache, loop.Async(c, func(c *loop.Task) (int, error) { return 1, loop.Yield(c) }))
				r.ok(loop.Yield(c))
			})
		}
		if grew := liveObjects() - before; grew > len(cache)*3/2 {
			r.Errorf("%d promises keep %d objects", len(cache), grew)
		}
		runtime.KeepAlive(cache)
	})
}
