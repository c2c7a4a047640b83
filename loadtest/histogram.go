package loadtest

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// histogramTop is the largest percentile that a histogram can report.
const histogramTop = time.Hour

// A histogram is an HDR histogram of microseconds with exact extremes and mean.
type histogram struct {
	digits   int
	hdr      *hdrhistogram.Histogram // nil while empty
	min, max time.Duration
	sum      float64
}

// include widens the extremes, and must come before the values are recorded.
func (h *histogram) include(low, high time.Duration) {
	if h.hdr == nil {
		h.hdr, h.min = hdrhistogram.New(1, histogramTop.Microseconds(), h.digits), low
	}
	h.min, h.max = min(h.min, low), max(h.max, high)
}

func (h *histogram) add(d time.Duration) {
	d = max(d, 0)
	h.include(d, d)
	h.sum += float64(d)
	micros := (min(d, histogramTop) + time.Microsecond - 1).Microseconds()
	_ = h.hdr.RecordValue(micros) // fails only out of range
}

func (h *histogram) merge(from *histogram) {
	if from.hdr != nil {
		h.include(from.min, from.max)
		h.sum += from.sum
		h.hdr.Merge(from.hdr)
	}
}

func (h *histogram) summary() Latency {
	if h.hdr == nil {
		return Latency{}
	}
	n := h.hdr.TotalCount()
	at := func(percentile float64) time.Duration {
		return min(time.Duration(h.hdr.ValueAtPercentile(percentile))*time.Microsecond, h.max)
	}
	return Latency{
		Count: n, Min: h.min, Mean: time.Duration(h.sum / float64(n)), Max: h.max,
		P50: at(50), P90: at(90), P99: at(99), P999: at(99.9),
	}
}
