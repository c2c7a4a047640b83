package loop

import (
	"math/bits"
	"sync/atomic"
	"time"
)

// Delays are kept in buckets that double in width. Bucket i starts at
// delayFloor<<i, and the last has no end.
const (
	delayFloor   = 125 * time.Microsecond
	delayBuckets = 20
)

// Delay says how long a task would have had to wait for the loop, over every moment
// of a period. It is weighted by time: a loop that froze for one second in ten has
// a 95th percentile of half a second, however many tasks ran in the other nine.
type Delay struct {
	period time.Duration
	spent  [delayBuckets]time.Duration
	max    time.Duration
}

// Max returns the longest delay since the loop was made.
func (d Delay) Max() time.Duration { return d.max }

// Quantile returns the delay that was not exceeded for the fraction q of the
// period. Delays under 125 µs count as zero.
func (d Delay) Quantile(q float64) time.Duration {
	above := time.Duration((1 - q) * float64(d.period))
	for i := delayBuckets - 1; i >= 0; i-- {
		if d.spent[i] > above {
			low := delayFloor << i
			high := min(2*low, d.max)
			if i == delayBuckets-1 {
				high = d.max
			}
			return high - time.Duration(float64(high-low)*float64(above)/float64(d.spent[i]))
		}
		above -= d.spent[i]
	}
	return 0
}

func (d Delay) since(earlier Delay) Delay {
	d.period -= earlier.period
	for i := range d.spent {
		d.spent[i] -= earlier.spent[i]
	}
	return d
}

type delayRecorder struct {
	spent [delayBuckets]atomic.Int64
	max   atomic.Int64
}

// record books a stretch of time in which the delay fell steadily from high to low.
// It falls as fast as time passes, so each bucket gets its own overlap with the two.
func (r *delayRecorder) record(low, high time.Duration) {
	if int64(high) > r.max.Load() {
		r.max.Store(int64(high))
	}
	for low = max(low, delayFloor); low < high; {
		i := min(bits.Len64(uint64(low/delayFloor))-1, delayBuckets-1)
		end := high
		if i < delayBuckets-1 {
			end = min(high, delayFloor<<(i+1))
		}
		r.spent[i].Add(int64(end - low))
		low = end
	}
}

func (r *delayRecorder) snapshot(period time.Duration) Delay {
	d := Delay{period: period}
	for i := range d.spent {
		d.spent[i] = time.Duration(r.spent[i].Load())
	}
	d.max = time.Duration(r.max.Load())
	return d
}
