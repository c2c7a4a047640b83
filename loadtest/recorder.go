package loadtest

import (
	"fmt"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// lateStart is the lag from which a request counts as started late.
const lateStart = 10 * time.Millisecond

// A recorder folds samples into a Result. Its size depends on the number of
// slots, never on the number of samples.
type recorder struct {
	opts Options

	mu                      sync.Mutex
	res                     Result
	latency, firstByte, lag histogram
	slots                   []histogram
	late                    int64
	hitConnLimit            bool
}

func newRecorder(o Options) *recorder {
	n := slotsIn(o.Duration, o.Slot)
	r := &recorder{
		opts: o,
		res: Result{
			Rate:        o.Rate,
			Concurrency: o.Concurrency,
			Statuses:    map[int]int64{},
			Errors:      map[Cause]Failure{},
			SlotWidth:   o.Slot,
			Slots:       make([]Slot, n),
		},
		latency:   newHistogram(3),
		firstByte: newHistogram(3),
		lag:       newHistogram(3),
		slots:     make([]histogram, n),
	}
	for i := range r.slots {
		r.slots[i] = newHistogram(2)
	}
	return r
}

func (r *recorder) add(s Sample) {
	r.mu.Lock()
	defer r.mu.Unlock()

	i := s.Planned / r.opts.Slot
	slot := &r.res.Slots[i]
	slot.Sent++
	r.res.Bytes += s.Bytes
	if s.Cause == "" {
		slot.OK++
		if end := (s.Planned + s.Latency) / r.opts.Slot; int(end) < len(r.slots) {
			r.res.Slots[end].Answered++
		}
	} else {
		slot.Failed++
		r.addFailure(s)
	}
	if s.Status != 0 {
		r.res.Statuses[s.Status]++
		r.firstByte.add(s.FirstByte)
	}
	if s.Status != 0 || s.Cause == CauseTimeout {
		r.latency.add(s.Latency)
		r.slots[i].add(s.Latency)
	}
	r.lag.add(s.Lag)
	if s.Lag >= lateStart {
		r.late++
	}
	if r.opts.Observe != nil {
		r.opts.Observe(s)
	}
}

func (r *recorder) addFailure(s Sample) {
	f := r.res.Errors[s.Cause]
	f.Count++
	switch {
	case f.Count > 1:
	case s.Err != nil:
		f.Example = fmt.Sprintf("%.300s", s.Err)
	default:
		f.Example = fmt.Sprintf("status %d", s.Status)
	}
	r.res.Errors[s.Cause] = f
}

func (r *recorder) noteConnLimit() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hitConnLimit = true
}

// result must follow the last add.
func (r *recorder) result(start time.Time, elapsed time.Duration) *Result {
	res := r.res
	res.Start, res.Elapsed = start, elapsed
	res.Latency, res.FirstByte, res.Lag = r.latency.summary(), r.firstByte.summary(), r.lag.summary()
	used := 0
	for i := range res.Slots {
		slot := &res.Slots[i]
		slot.Start = time.Duration(i) * r.opts.Slot
		slot.Latency = r.slots[i].summary()
		res.Sent += slot.Sent
		res.OK += slot.OK
		res.Failed += slot.Failed
		if slot.Start < elapsed || slot.Sent > 0 || slot.Answered > 0 {
			used = i + 1
		}
	}
	res.Slots = res.Slots[:used]
	res.Notices = r.notices(&res)
	return &res
}

func (r *recorder) notices(res *Result) []string {
	var notices []string
	// With under 1% of starts late, the generator has not moved the p99.
	if r.late > 0 && r.late*100 >= res.Sent {
		why := "it was short of CPU"
		if r.hitConnLimit {
			why = fmt.Sprintf("all %d of its connections were in use", r.opts.MaxConns)
		}
		notices = append(notices, fmt.Sprintf(
			"the generator fell behind because %s: %d of %d requests started late, by up to %v, and their latency includes that",
			why, r.late, res.Sent, res.Lag.Max.Round(time.Millisecond)))
	}
	if n := res.Errors[CauseFileLimit].Count; n > 0 {
		notices = append(notices, fmt.Sprintf(
			"the generator ran out of file descriptors: %d requests failed without reaching the server", n))
	}
	return notices
}

// A histogram is an HDR histogram of microseconds with exact extremes and mean.
type histogram struct {
	hdr      *hdrhistogram.Histogram
	min, max time.Duration
	sum      float64
}

// histogramTop is the largest percentile that a histogram can report.
const histogramTop = time.Hour

func newHistogram(digits int) histogram {
	return histogram{hdr: hdrhistogram.New(1, histogramTop.Microseconds(), digits)}
}

func (h *histogram) add(d time.Duration) {
	d = max(d, 0)
	if h.hdr.TotalCount() == 0 || d < h.min {
		h.min = d
	}
	h.max = max(h.max, d)
	h.sum += float64(d)
	micros := (min(d, histogramTop) + time.Microsecond - 1).Microseconds()
	_ = h.hdr.RecordValue(micros) // fails only out of range
}

func (h *histogram) summary() Latency {
	n := h.hdr.TotalCount()
	if n == 0 {
		return Latency{}
	}
	at := func(percentile float64) time.Duration {
		return min(time.Duration(h.hdr.ValueAtPercentile(percentile))*time.Microsecond, h.max)
	}
	return Latency{
		Count: n, Min: h.min, Mean: time.Duration(h.sum / float64(n)), Max: h.max,
		P50: at(50), P90: at(90), P99: at(99), P999: at(99.9),
	}
}
