package loadtest

import (
	"cmp"
	"context"
	"slices"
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
	result   *Result // set once done is closed

	mu         sync.Mutex
	samples    []Sample
	lastPrompt time.Duration // when the newest prompt probe was due
}

func (s *search) watchProbe(ctx context.Context, d, warmup time.Duration) *watch {
	w := &watch{
		start: time.Now().Add(warmup), lastPrompt: -1,
		stop: make(chan struct{}), answered: make(chan struct{}, 1), done: make(chan struct{}),
	}
	opts := s.probe.opts
	opts.Concurrency, opts.Rate, opts.MaxConns = 0, float64(time.Second)/float64(s.interval), probeConns
	opts.Duration, opts.Warmup, opts.Stop = d, warmup, w.stop
	opts.Observe = func(p Sample) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.samples = append(w.samples, p)
		if s.prompt(p) {
			w.lastPrompt = max(w.lastPrompt, p.Planned)
			select {
			case w.answered <- struct{}{}:
			default:
			}
		}
	}
	r := &run{opts: opts, target: s.probe.target, rec: newRecorder(opts)}
	runCtx, cancel := context.WithCancel(ctx)
	w.abandon = cancel
	go func() {
		defer close(w.done)
		defer cancel()
		w.result = r.load(runCtx, w.start)
		w.result.Interrupted = ctx.Err() != nil
		if r.rec.hitConnLimit {
			w.result.Notices = nil // a freeze fills the connections, which is no fault of the generator
		}
	}()
	return w
}

// awaitPrompt reports whether, by the deadline, a probe due from now on is
// answered promptly.
func (w *watch) awaitPrompt(ctx context.Context, deadline time.Time) bool {
	from, expired := time.Since(w.start), time.After(time.Until(deadline))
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
func (w *watch) end(abandon bool) *Result {
	close(w.stop)
	if abandon {
		w.abandon()
	}
	return w.wait()
}

// snapshot returns the probes that have ended, in the order they were due.
func (w *watch) snapshot() []Sample {
	w.mu.Lock()
	samples := slices.Clone(w.samples)
	w.mu.Unlock()
	slices.SortFunc(samples, func(a, b Sample) int { return cmp.Compare(a.Planned, b.Planned) })
	return samples
}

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
