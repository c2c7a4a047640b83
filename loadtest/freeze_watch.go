package loadtest

import (
	"context"
	"sort"
	"sync"
	"time"
)

// A watch is one run of the probe, in the background, that keeps its samples.
type watch struct {
	start    time.Time
	stop     chan struct{}
	abandon  context.CancelFunc
	answered chan struct{} // signals a change of lastPrompt
	done     chan struct{}

	// Set once done is closed.
	result *Result
	filled bool // a freeze filled the connections, so late starts are no fault of the generator

	mu         sync.Mutex
	samples    []Sample                 // in the order they were due, up to the first still in flight
	early      map[time.Duration]Sample // those that overtook it, by when they were due
	lastPrompt time.Duration            // when the newest prompt probe that overtook none was due
	lastSlow   time.Duration            // when the latest probe that was not prompt ended
}

// watchProbe starts sending the probe, for d after the warm-up.
func (s *search) watchProbe(ctx context.Context, d, warmup time.Duration) *watch {
	w := &watch{
		start: time.Now().Add(warmup), lastPrompt: -1, lastSlow: -1, early: map[time.Duration]Sample{},
		stop: make(chan struct{}), answered: make(chan struct{}, 1), done: make(chan struct{}),
	}
	opts := s.probe.opts
	opts.Concurrency, opts.Rate, opts.MaxConns = 0, float64(time.Second)/float64(s.interval), probeConns
	opts.Slot = slotFor(d)
	opts.Duration, opts.Warmup, opts.Stop = d, warmup, w.stop
	opts.Observe = func(p Sample) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if !s.prompt(p) {
			w.lastSlow = p.Planned + p.Latency
		}
		// A prompt answer shows nothing while an earlier probe still waits, since it
		// may come from another process of the same server.
		if w.add(p, s.interval) && s.prompt(p) {
			w.lastPrompt = p.Planned
			select {
			case w.answered <- struct{}{}:
			default:
			}
		}
	}
	r := &run{opts: opts, target: s.probe.target, rec: newRecorder(opts), spread: probeSpread}
	runCtx, cancel := context.WithCancel(ctx)
	w.abandon = cancel
	go func() {
		defer close(w.done)
		defer cancel()
		w.result = r.load(runCtx, w.start)
		w.result.Interrupted = ctx.Err() != nil
		if w.filled = r.rec.hitConnLimit; w.filled {
			w.result.Notices = nil
		}
	}()
	return w
}

// add files a probe, and reports whether all that were due before it have ended.
// Call it with mu held.
func (w *watch) add(p Sample, interval time.Duration) (inOrder bool) {
	w.early[p.Planned.Round(interval)] = p
	for {
		due := time.Duration(len(w.samples)) * interval
		next, ok := w.early[due]
		if !ok {
			return inOrder
		}
		delete(w.early, due)
		w.samples, inOrder = append(w.samples, next), true
	}
}

func (w *watch) now() time.Duration { return time.Since(w.start) }

// slowSince reports whether a probe that was not prompt has ended since a time.
func (w *watch) slowSince(t time.Duration) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lastSlow >= t
}

// awaitPrompt reports whether, by the deadline, a probe due from now on is
// answered promptly, with no earlier one still waiting.
func (w *watch) awaitPrompt(ctx context.Context, deadline time.Time) bool {
	from, expired := w.now(), time.After(time.Until(deadline))
	for {
		select {
		case <-w.answered:
		case <-expired:
			return false
		case <-w.done:
			return false
		case <-ctx.Done():
			return false
		}
		w.mu.Lock()
		prompt := w.lastPrompt >= from
		w.mu.Unlock()
		if prompt {
			return true
		}
	}
}

func (w *watch) wait() *Result {
	<-w.done
	return w.result
}

// end stops the probe, and waits for the ones in flight unless told to abandon them.
func (w *watch) end(abandon bool) {
	close(w.stop)
	if abandon {
		w.abandon()
	}
	w.wait()
}

// between returns the probes that were due in [from, to), as far as they have all
// ended. The caller must not change them.
func (w *watch) between(from, to time.Duration) []Sample {
	w.mu.Lock()
	defer w.mu.Unlock()
	index := func(t time.Duration) int {
		return sort.Search(len(w.samples), func(i int) bool { return w.samples[i].Planned >= t })
	}
	return w.samples[index(from):index(to)]
}

// part sums up the probes that were due in [from, to), once the watch has ended.
func (w *watch) part(from, to time.Duration) *Result {
	res := sumUp(w.result, w.between(from, to), from, to)
	if w.filled {
		res.Notices = nil
	}
	return res
}

// sumUp returns the Result of samples that were due in [from, to), counted from
// the Start of like, which also says what was sent.
func sumUp(like *Result, samples []Sample, from, to time.Duration) *Result {
	for _, s := range samples {
		to = max(to, s.Planned+s.Latency)
	}
	rec := newRecorder(Options{Rate: like.Rate, Concurrency: like.Concurrency, Duration: to - from + 1, Slot: slotFor(to - from + 1)})
	for _, s := range samples {
		s.Planned -= from
		rec.add(s)
	}
	res := rec.result(like.Start.Add(from), to-from)
	res.Method, res.URL, res.Interrupted = like.Method, like.URL, like.Interrupted
	return res
}

// slotFor returns the width of the slots in a phase of length d.
func slotFor(d time.Duration) time.Duration { return max(d/maxSlots+1, 50*time.Millisecond) }

// pauses records when this process did not run. Sample.Lag shows only a pause
// before a request is sent; one while its answer waits to be read would look
// like a slow server.
type pauses struct {
	mu   sync.Mutex
	list []pause // in order
}

type pause struct{ from, to time.Time }

// watch notes every tick that comes a whole tick late, until stop is called.
func (p *pauses) watch(tick time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() {
		for last := time.Now(); sleep(ctx, tick); {
			now := time.Now()
			if now.Sub(last) >= 2*tick {
				p.mu.Lock()
				p.list = append(p.list, pause{last.Add(tick), now})
				p.mu.Unlock()
			}
			last = now
		}
	})
	return func() {
		cancel()
		wg.Wait()
	}
}

// longest returns the longest stretch of one pause between from and to. Short
// pauses do not add up, since an answer would have been read between them.
func (p *pauses) longest(from, to time.Time) (d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	first := sort.Search(len(p.list), func(i int) bool { return p.list[i].to.After(from) })
	for _, x := range p.list[first:] {
		if x.from.After(to) {
			break
		}
		d = max(d, min(x.to.Sub(from), to.Sub(from))-max(x.from.Sub(from), 0))
	}
	return d
}
