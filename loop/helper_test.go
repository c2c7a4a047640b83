package loop_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

func TestEmitter(t *testing.T) {
	hear := func(r *rig, name string) func(*loop.Task, int) {
		return func(_ *loop.Task, n int) { r.log(fmt.Sprint(name, n)) }
	}
	onLoop(t, "On, Once and off", "a1 b1 2 a2 1 0", func(r *rig, c *loop.Task) {
		var e loop.Emitter[int]
		off := e.On(c, hear(r, "a"))
		e.Once(c, hear(r, "b"))
		r.log(e.Emit(c, 1))
		r.log(e.Emit(c, 2))
		off()
		off()
		r.log(e.Emit(c, 3))
	})
	onLoop(t, "a listener that is added or removed during an event misses it", "new2", func(r *rig, c *loop.Task) {
		var e loop.Emitter[int]
		var off func()
		e.Once(c, func(c *loop.Task, _ int) {
			off()
			e.On(c, hear(r, "new"))
		})
		off = e.On(c, hear(r, "old"))
		e.Emit(c, 1)
		e.Emit(c, 2)
	})
	onLoop(t, "Once holds when its listener emits", "0", func(r *rig, c *loop.Task) {
		var e loop.Emitter[int]
		e.Once(c, func(c *loop.Task, _ int) { r.log(e.Emit(c, 2)) })
		e.Emit(c, 1)
	})
	onLoop(t, "cancelling removes a listener at once", "0", func(r *rig, c *loop.Task) {
		var e loop.Emitter[int]
		inner, cancel := loop.WithCancel(c)
		e.On(inner, hear(r, "a"))
		cancel()
		r.log(e.Emit(c, 1))
	})
	onLoop(t, "a listener that awaits or panics holds up nobody", "last1 3 slow", func(r *rig, c *loop.Task) {
		var e loop.Emitter[int]
		e.On(c, func(c *loop.Task, _ int) { r.ok(loop.Sleep(c, ms)); r.log("slow") })
		e.On(c, func(*loop.Task, int) { explode() })
		e.On(c, hear(r, "last"))
		r.log(e.Emit(c, 1))
		r.wantFailures("panic: bang")
	})
	onLoop(t, "Next awaits one event", "0 context deadline exceeded 1 7 <nil>", func(r *rig, c *loop.Task) {
		var e loop.Emitter[int]
		loop.After(c, 5*ms, func(c *loop.Task) { r.log(e.Emit(c, 7)) })
		brief, cancel := loop.WithTimeout(c, ms)
		defer cancel()
		r.log(fmt.Sprint(e.Next(brief)))
		r.log(fmt.Sprint(e.Next(c)))
	})
}

func TestLock(t *testing.T) {
	// use holds a key for 5 ms.
	use := func(r *rig, c loop.Context, lock *loop.Lock[string], key string, name any) {
		loop.Go(c, plain(func(inner *loop.Task) {
			release, err := lock.Acquire(inner, key)
			if err != nil {
				r.stamp(err)
				return
			}
			defer release()
			r.stamp(name)
			r.ok(loop.Sleep(loop.Detach(inner), 5*ms))
			release()
		}))
	}
	onLoop(t, "one task for each key, in order, however often it releases", "0@0s other@0s 1@5ms 2@10ms again@20ms", func(r *rig, c *loop.Task) {
		var lock loop.Lock[string]
		for i := range 3 {
			use(r, c, &lock, "a", i)
		}
		use(r, c, &lock, "b", "other")
		r.ok(loop.Sleep(c, 20*ms))
		use(r, c, &lock, "a", "again")
	})
	onLoop(t, "a cancelled waiter leaves the line", "0@0s context deadline exceeded@1ms 2@5ms", func(r *rig, c *loop.Task) {
		var lock loop.Lock[string]
		brief, cancel := loop.WithTimeout(c, ms)
		defer cancel()
		use(r, c, &lock, "a", 0)
		use(r, brief, &lock, "a", 1)
		use(r, c, &lock, "a", 2)
		r.ok(loop.Sleep(c, 2*ms))
	})
	onLoop(t, "a waiter that is cancelled as it gets the lock passes it on", "1@1ms 2@6ms", func(r *rig, c *loop.Task) {
		var lock loop.Lock[string]
		release, _ := lock.Acquire(c, "a")
		inner, cancel := loop.WithCancel(c)
		use(r, inner, &lock, "a", 1)
		use(r, c, &lock, "a", 2)
		cancel()
		time.Sleep(ms)
		release()
	})
}

func TestFlight(t *testing.T) {
	// asker returns a function that asks one Flight for a key. Call n takes 5 ms and
	// gives n, or err if it is the first.
	asker := func(r *rig, flight *loop.Flight[string, int], err error) func(loop.Context, string) *loop.Promise[loop.Void] {
		calls := 0
		return func(c loop.Context, key string) *loop.Promise[loop.Void] {
			return loop.Go(c, plain(func(c *loop.Task) {
				outcome(r, c, loop.Async(c, func(c *loop.Task) (int, error) {
					return flight.Do(c, key, func(c *loop.Task) (int, error) {
						calls++
						n := calls
						r.ok(loop.Sleep(c, 5*ms))
						if n == 1 {
							return n, err
						}
						return n, nil
					})
				}))
			}))
		}
	}
	onLoop(t, "callers share a call for each key, while it lasts", "1@5ms 1@5ms 2@5ms 3@10ms", func(r *rig, c *loop.Task) {
		ask := asker(r, new(loop.Flight[string, int]), nil)
		r.ok(loop.Join(c, ask(c, "a"), ask(c, "a"), ask(c, "b")))
		ask(c, "a")
	})
	onLoop(t, "a failure is shared, then forgotten", "boom@5ms boom@5ms 2@10ms", func(r *rig, c *loop.Task) {
		ask := asker(r, new(loop.Flight[string, int]), errBoom)
		r.ok(loop.Join(c, ask(c, "a"), ask(c, "a")))
		ask(c, "a")
	})
	onLoop(t, "the call outlives its first caller", "context canceled@0s 1@5ms", func(r *rig, c *loop.Task) {
		ask := asker(r, new(loop.Flight[string, int]), nil)
		first, cancel := loop.WithCancel(c)
		ask(first, "a")
		ask(c, "a")
		cancel()
	})
	onLoop(t, "a failure that every caller has left is reported", "context canceled@0s", func(r *rig, c *loop.Task) {
		first, cancel := loop.WithCancel(c)
		asker(r, new(loop.Flight[string, int]), errBoom)(first, "a")
		cancel()
		r.is(loop.Sleep(first, time.Hour), context.Canceled)
		r.ok(loop.Sleep(c, time.Second))
		r.wantFailures("boom")
	})
	onLoop(t, "Forget starts a new call, which the old one's end leaves alone", "1@5ms 2@8ms 2@8ms", func(r *rig, c *loop.Task) {
		var flight loop.Flight[string, int]
		ask := asker(r, &flight, nil)
		old := ask(c, "a")
		r.ok(loop.Sleep(c, 3*ms))
		flight.Forget(c, "a")
		ask(c, "a")
		r.ok(old.Err(c))
		ask(c, "a")
	})
}
