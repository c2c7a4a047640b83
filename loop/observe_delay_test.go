package loop_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

func TestAWindowKnowsItsOwnWorstDelay(t *testing.T) {
	bubble(t, "after a longer one", func(r *rig) {
		r.do(blocks(5 * time.Second))
		pause(6 * time.Second)
		earlier := r.loop.Stats()
		pause(7 * time.Second)
		r.do(blocks(3 * time.Second))
		now := r.loop.Stats()
		wantQuantiles(r, now.Since(earlier).Delay, map[float64]time.Duration{0.99: 2900 * ms, 1: 3 * time.Second, 2: 3 * time.Second})
		equal(r, "the window's worst", now.Since(earlier).Delay.Max(), 3*time.Second)
		equal(r, "the worst of all", now.Since(loop.Stats{}).Delay.Max(), 5*time.Second)
	})
	bubble(t, "in the middle of a freeze", func(r *rig) {
		defer r.hold()()
		pause(40 * time.Second)
		earlier := r.loop.Stats()
		pause(10 * time.Second)
		wantQuantiles(r, r.loop.Stats().Since(earlier).Delay, map[float64]time.Duration{0.5: 45 * time.Second, 1: 50 * time.Second})
	})
}

// Random requests are run beside a model that has one entry for each millisecond.
func TestEveryWindowMatchesAModel(t *testing.T) {
	type moment struct {
		label string
		delay time.Duration // at the millisecond's end
	}
	for seed := range uint64(20) {
		bubble(t, fmt.Sprint("seed ", seed), func(outer *rig) {
			r, random := newRig(outer.T, -1), rand.New(rand.NewPCG(seed, 0))
			length := func() int { return 1 + random.IntN(1<<random.IntN(11)) }
			var model []moment
			snapshots := []loop.Stats{{}}
			for range 30 {
				arrived, label, turns := int(time.Since(r.began)/ms), fmt.Sprint(random.IntN(3)), []int{length(), length()}
				for len(model) < arrived {
					model = append(model, moment{})
				}
				for range turns[0] + turns[1] {
					model = append(model, moment{label, time.Duration(len(model)+1-arrived) * ms})
				}
				r.start(label, func(c *loop.Task) {
					time.Sleep(time.Duration(turns[0]) * ms)
					loop.Microtask(c, blocks(time.Duration(turns[1])*ms))
				})
				pause(time.Duration(3*length()) * ms)
				snapshots = append(snapshots, r.loop.Stats())
			}
			pause(time.Minute)
			model = append(model, make([]moment, 60_000)...)

			for range 60 {
				i := random.IntN(len(snapshots) - 1)
				earlier, later := snapshots[i], snapshots[i+1+random.IntN(min(len(snapshots)-i-1, 8))]
				got, window := later.Since(earlier), model[earlier.Uptime/ms:later.Uptime/ms]
				var delays []time.Duration
				var integral float64
				times := map[string]time.Duration{}
				for _, m := range window {
					delays, times[m.label] = append(delays, m.delay), times[m.label]+ms
					integral += max(m.delay-ms/2, 0).Seconds() / 1000
				}
				slices.Sort(delays)
				worst := delays[len(delays)-1]

				equal(r, "worst", got.Delay.Max(), worst)
				equal(r, "utilisation", got.Utilization(), float64(got.Uptime-times[""])/float64(got.Uptime))
				if math.Abs(got.Delay.Integral()-integral) > 1e-6 {
					r.Errorf("integral = %v, want %v", got.Delay.Integral(), integral)
				}
				for _, q := range []float64{0.1, 0.5, 0.9, 0.99, 1} {
					at := q * float64(len(delays))
					low, high := delays[max(int(at)-1, 0)]-ms, delays[min(int(at), len(delays)-1)]
					if d := got.Delay.Quantile(q); d > min(worst, 2*high) || d < low/2 {
						r.Errorf("quantile %v = %v, want about %v, and at most %v", q, d, high, worst)
					}
				}
				for _, b := range earlier.Labels {
					times[b.Name] += b.Time
				}
				for _, b := range later.Labels {
					equal(r, "time of "+b.Name, b.Time, times[b.Name])
				}
			}
		})
	}
}
