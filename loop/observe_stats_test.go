package loop_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

func blocks(d time.Duration) func(*loop.Task) { return func(*loop.Task) { time.Sleep(d) } }

func wantQuantiles(r *rig, d loop.Delay, want map[float64]time.Duration) {
	r.Helper()
	for q, want := range want {
		equal(r, fmt.Sprint("quantile ", q), d.Quantile(q).Round(100*time.Microsecond), want)
	}
}

func TestDelay(t *testing.T) {
	for _, queued := range []int{0, 99} {
		bubble(t, fmt.Sprintf("one second frozen in ten, with %d tasks behind it", queued), func(r *rig) {
			release := r.hold()
			for range queued {
				pause(10 * ms)
				r.start("a", func(*loop.Task) {})
			}
			pause(time.Second - time.Since(r.began))
			release()
			for range 900 {
				r.do(func(*loop.Task) {})
				pause(10 * ms)
			}
			s := r.loop.Stats()
			wantQuantiles(r, s.Delay, map[float64]time.Duration{0.5: 0, 0.89: 0, 0.95: 500 * ms, 0.99: 900 * ms, 1: time.Second})
			equal(r, "max", s.Delay.Max(), time.Second)
			equal(r, "utilisation", s.Utilization(), 0.1)
		})
	}
	bubble(t, "a queue of short tasks adds up", func(r *rig) {
		r.run(func(c *loop.Task) {
			for range 100 {
				r.ok(loop.Post(c, blocks(10*ms)))
			}
		})
		s := r.loop.Stats()
		wantQuantiles(r, s.Delay, map[float64]time.Duration{0.25: 250 * ms, 0.5: 500 * ms, 1: time.Second})
		equal(r, "stalls", s.Stalls, 0)
	})
	bubble(t, "Since forgets an earlier freeze", func(r *rig) {
		r.do(blocks(time.Second))
		earlier := r.loop.Stats()
		r.do(blocks(16 * ms))
		pause(48 * ms)
		s := r.loop.Stats().Since(earlier)
		wantQuantiles(r, s.Delay, map[float64]time.Duration{0.5: 0, 0.875: 8 * ms, 1: 16 * ms})
		equal(r, "utilisation", s.Utilization(), 0.25)
		equal(r, "stalls", s.Stalls, 0)
	})
	bubble(t, "a freeze of minutes is measured as well", func(r *rig) {
		r.do(blocks(4 * time.Minute))
		wantQuantiles(r, r.loop.Stats().Delay, map[float64]time.Duration{0.75: 3 * time.Minute, 1: 4 * time.Minute})
	})
	bubble(t, "a new loop has none", func(r *rig) {
		s := r.loop.Stats()
		equal(r, "delay", s.Delay.Quantile(0.99), 0)
		equal(r, "utilisation", s.Utilization(), 0)
		equal(r, "lag", r.loop.Lag(), 0)
	})
}

func TestStats(t *testing.T) {
	bubble(t, "they answer during a freeze", func(r *rig) {
		r.start("frozen", func(request *loop.Task) {
			c, cancel := loop.WithCancel(request)
			defer cancel()
			sleeper(r, c, time.Hour)
			loop.After(c, time.Hour, func(*loop.Task) {})
			job(c, func(ctx context.Context) (int, error) { <-ctx.Done(); return 0, nil })
			loop.Microtask(c, blocks(time.Second))
			for range 4 {
				loop.Microtask(c, func(*loop.Task) {})
			}
			r.ok(loop.Yield(c))
		})
		pause(100 * ms)
		r.start("a", func(*loop.Task) {})
		r.start("a", func(*loop.Task) {})
		pause(200 * ms)
		s := r.loop.Stats()
		equal(r, "holder", s.Holder, "frozen")
		equal(r, "blocked", s.Blocked, 300*ms)
		equal(r, "utilisation", s.Utilization(), 1)
		equal(r, "tasks, microtasks, timers, jobs, suspended", [5]int{s.Tasks, s.Microtasks, s.Timers, s.Jobs, s.Suspended}, [5]int{3, 4, 2, 1, 2})
		equal(r, "lag", r.loop.Lag(), 300*ms)

		pause(time.Second)
		s = r.loop.Stats()
		equal(r, "holder", s.Holder, "")
		equal(r, "busy", s.Busy, time.Second)
		equal(r, "work left", s.Tasks+s.Microtasks+s.Timers+s.Jobs+s.Suspended, 0)
	})
	bubble(t, "Lag is the age of the oldest queued task", func(r *rig) {
		r.do(func(c *loop.Task) {
			for range 10 {
				r.ok(loop.Post(c, blocks(10*ms)))
			}
		})
		pause(35 * ms)
		equal(r, "lag", r.loop.Lag(), 35*ms)
	})
	bubble(t, "time is booked to labels, the largest first", func(r *rig) {
		r.ok(r.request("small", "", func(c *loop.Task) {
			time.Sleep(ms)
			r.ok(loop.Sleep(c, time.Second))
			time.Sleep(2 * ms)
		}))
		r.ok(r.request("large", "", blocks(60*ms)))
		r.ok(r.request("large", "", blocks(10*ms)))
		s := r.loop.Stats()
		equal(r, "labels", fmt.Sprint(s.Labels), "[{large 2 70ms 60ms 1} {small 2 3ms 2ms 0} {main 0 0s 0s 0}]")
		equal(r, "busy", s.Busy, 73*ms)
	})
	bubble(t, "Timing splits a request into waiting, running and awaiting", func(r *rig) {
		var s loop.Scope
		s.Open(r.loop.Label("a"), nil)
		defer s.Cancel(nil)
		r.start("other", blocks(7*ms))
		r.ok(s.Run(plain(func(c *loop.Task) {
			time.Sleep(2 * ms)
			loop.After(r.loop.Context(), 19*ms, blocks(5*ms))
			r.ok(loop.Sleep(c, 20*ms)) // and then 4 ms behind that timer
			time.Sleep(ms)
			equal(r, "timing", s.Timing(), loop.Timing{Waiting: 11 * ms, Running: 3 * ms, Awaiting: 20 * ms})
		})))
	})
}
