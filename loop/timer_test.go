package loop_test

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

func TestTimers(t *testing.T) {
	onLoop(t, "they fire by deadline, then creation, after at least 1 ms", "b@1ms c@1ms d@1ms a@2ms sleep@2ms e@2ms", func(r *rig, c *loop.Task) {
		loop.After(c, 2*ms, r.stamps("a"))
		loop.After(c, ms, r.stamps("b"))
		loop.After(c, 0, r.stamps("c"))
		loop.After(c, -time.Hour, r.stamps("d"))
		loop.Go(c, plain(func(c *loop.Task) {
			r.ok(loop.Sleep(c, 2*ms))
			r.stamp("sleep")
		}))
		loop.After(c, 2*ms, r.stamps("e"))
	})
	onLoop(t, "microtasks run between two due timers", "microtask second", func(r *rig, c *loop.Task) {
		loop.After(c, ms, func(c *loop.Task) { loop.Microtask(c, r.logs("microtask")) })
		loop.After(c, ms, r.logs("second"))
	})
	onLoop(t, "Stop works on a timer that is already due", "true false", func(r *rig, c *loop.Task) {
		once, repeating := loop.After(c, ms, r.logs("once")), loop.Every(c, ms, r.logs("tick"))
		time.Sleep(5 * ms)
		r.log(once.Stop() && repeating.Stop())
		r.log(once.Stop())
	})
	onLoop(t, "cancelling works on a timer that is already due", "", func(r *rig, c *loop.Task) {
		inner, cancel := loop.WithCancel(c)
		loop.After(inner, ms, r.logs("once"))
		loop.Every(inner, ms, r.logs("tick"))
		time.Sleep(5 * ms)
		cancel()
	})
	onLoop(t, "Stop is false once the timer has fired", "fired false", func(r *rig, c *loop.Task) {
		timer := loop.After(c, ms, r.logs("fired"))
		r.ok(loop.Sleep(c, 2*ms))
		r.log(timer.Stop())
	})
	onLoop(t, "stopping the earliest timer leaves the next", "b@5ms", func(r *rig, c *loop.Task) {
		loop.After(c, 5*ms, r.stamps("b"))
		loop.After(c, ms, r.stamps("a")).Stop()
	})
	onLoop(t, "the longest delay does not overflow", "", func(r *rig, c *loop.Task) {
		brief, cancel := loop.WithTimeout(c, time.Hour)
		defer cancel()
		r.is(loop.Sleep(brief, math.MaxInt64), context.DeadlineExceeded)
	})
	onLoop(t, "StopTimers spares sleepers", "<nil>@5ms", func(r *rig, c *loop.Task) {
		loop.After(c, ms, r.logs("once"))
		loop.Every(c, ms, r.logs("tick"))
		loop.Microtask(c, func(*loop.Task) { r.loop.StopTimers() })
		r.stamp(loop.Sleep(c, 5*ms))
	})
}

func TestEvery(t *testing.T) {
	// thrice runs f every 10 ms until it has started three times.
	thrice := func(r *rig, c loop.Context, f func(*loop.Task)) {
		var timer *loop.Timer
		timer = loop.Every(c, 10*ms, func(c *loop.Task) {
			if r.stamp("tick"); len(r.trace) == 3 {
				timer.Stop()
			}
			f(c)
		})
	}
	onLoop(t, "the wait starts when the run returns", "tick@10ms tick@45ms tick@80ms", func(r *rig, c *loop.Task) {
		thrice(r, c, func(*loop.Task) { time.Sleep(25 * ms) })
	})
	onLoop(t, "or when it first awaits", "tick@10ms tick@20ms tick@30ms", func(r *rig, c *loop.Task) {
		thrice(r, c, func(c *loop.Task) { r.ok(loop.Sleep(c, 5*ms)) })
	})
	onLoop(t, "runs never overlap", "tick@10ms tick@40ms tick@70ms", func(r *rig, c *loop.Task) {
		thrice(r, c, func(c *loop.Task) { r.ok(loop.Sleep(c, 25*ms)) })
	})
	bubble(t, "a panic fails one run only", func(r *rig) {
		r.run(func(c *loop.Task) { thrice(r, c, func(*loop.Task) { explode() }) })
		r.wantFailures("panic: bang", "panic: bang", "panic: bang")
	})
}
