// Package delay keeps a time-weighted histogram of how far behind a loop is.
package delay

import (
	"math/bits"
	"time"
)

// Floor is the shortest delay that counts.
const Floor = 125 * time.Microsecond

// Buckets double in width. Bucket i starts at Floor<<i, and the last has no end.
const buckets = 20

// Delay is a snapshot of the histogram. Package loop exports and describes it.
type Delay struct {
	period   time.Duration
	spent    [buckets]time.Duration
	integral float64
	max      time.Duration
	serial   uint64 // of the snapshot
	peaks    *peak
}

// A peak is the longest delay between a snapshot and the one before it. A list of them
// runs from new to old, keeps only those that no newer one has equalled, and never changes.
type peak struct {
	delay  time.Duration
	serial uint64
	older  *peak
}

// Max returns the longest delay in the period.
func (d Delay) Max() time.Duration { return d.max }

// Integral returns the delay summed over the period, in seconds times seconds.
// Divided by the period, it is the mean delay.
func (d Delay) Integral() float64 { return d.integral }

// Quantile returns the delay that was not exceeded for the fraction q of the
// period. It is an estimate, and never above [Delay.Max].
func (d Delay) Quantile(q float64) time.Duration {
	above := time.Duration(max(1-q, 0) * float64(d.period))
	for i := buckets - 1; i >= 0; i-- {
		if d.spent[i] > above {
			high := d.max
			if i < buckets-1 {
				high = min(high, Floor<<(i+1))
			}
			// A delay rises no faster than time passes, so it covers no more than that.
			width := min(high-Floor<<i, d.spent[i])
			return high - time.Duration(float64(width)*float64(above)/float64(d.spent[i]))
		}
		above -= d.spent[i]
	}
	return 0
}

// Between returns the delay in the time between two snapshots of one [Recorder].
func Between(earlier, d Delay) Delay {
	d.period -= earlier.period
	d.integral -= earlier.integral
	for i := range d.spent {
		d.spent[i] -= earlier.spent[i]
	}
	d.max = 0
	for p := d.peaks; p != nil && p.serial > earlier.serial; p = p.older {
		d.max = p.delay
	}
	return d
}

// A Recorder books each moment once, and no later than the next snapshot. So the
// difference between two snapshots covers exactly the time between them.
type Recorder struct {
	total   Delay
	upTo    time.Duration
	longest time.Duration // since the last snapshot
}

// Record books the time until now, in which the loop ran a task that arrived at the given
// instant. The delay rose as fast as time passed, so each bucket gets its own overlap.
func (r *Recorder) Record(arrived, now time.Duration) {
	low, high := max(r.upTo-arrived, Floor), now-arrived
	if low >= high {
		return
	}
	r.upTo, r.longest = now, max(r.longest, high)
	r.total.integral += (high - low).Seconds() * (high + low).Seconds() / 2
	for low < high {
		i := min(bits.Len64(uint64(low/Floor))-1, buckets-1)
		end := high
		if i < buckets-1 {
			end = min(high, Floor<<(i+1))
		}
		r.total.spent[i] += end - low
		low = end
	}
}

// Snapshot returns the totals so far, which cover the given period.
func (r *Recorder) Snapshot(period time.Duration) Delay {
	d := &r.total
	d.period = period
	d.serial++
	if r.longest > 0 {
		for d.peaks != nil && d.peaks.delay <= r.longest {
			d.peaks = d.peaks.older
		}
		d.peaks = &peak{r.longest, d.serial, d.peaks}
		d.max, r.longest = max(d.max, r.longest), 0
	}
	return *d
}
