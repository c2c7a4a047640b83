package loadtest

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"time"
)

// A Request is a probe or a suspect. Its fields mean what they do in Options.
type Request struct {
	URL    string
	Method string
	Header http.Header
	Body   []byte
}

// FreezeOptions describes a search for freezes. It needs a Probe and a suspect.
type FreezeOptions struct {
	Probe    Request   // A cheap route that should always answer at once.
	Suspects []Request // Tried in turn, one call at a time.

	// Threshold is the shortest hold-up that counts as a freeze, from 10 ms to
	// 1 s. The probe is sent ten times in each, and at least 20 times a second.
	// Zero means 50 ms.
	Threshold time.Duration

	// Duration is how long each suspect is called, up to 10 minutes. Unclear
	// evidence extends that to twice as long, or five calls. The probe runs alone
	// for a quarter of it before, and a sixth after. Zero means 6 s.
	Duration time.Duration

	Timeout time.Duration // For each request, up to 10 minutes. Zero means 8 s.

	// Progress is told in words what begins now. It must be quick.
	Progress func(step string)

	TLS  *tls.Config                                                       // As in Options.
	Dial func(ctx context.Context, network, addr string) (net.Conn, error) // As in Options.
}

const (
	// probeConns stays below common listen backlogs. Past those the kernel drops
	// connections, and their retries would make a freeze look longer than it is.
	probeConns = 64

	// slowestProbe, in thresholds, is the latency that probeConns can sustain.
	slowestProbe = 5

	minGap, maxGap = 100 * time.Millisecond, 500 * time.Millisecond // between calls, on average
	patientCalls   = 5                                              // made before unclear evidence is given up on
	longestPhase   = 10 * time.Minute
)

// Validate returns the error that FindFreeze would, without sending anything.
func (o FreezeOptions) Validate() error {
	_, err := newSearch(o)
	return err
}

// FindFreeze tells whether calling each suspect holds up the probe. It measures
// the probe alone, then while a suspect is called with random gaps, then alone
// again. A freeze is a hold-up that comes with the calls, and not with the gaps,
// too often for chance.
//
// An error means that opts is invalid and nothing was sent. A server that is down,
// errors, noise and a cancelled ctx all give VerdictInconclusive, with the reason.
func FindFreeze(ctx context.Context, opts FreezeOptions) (*FreezeResult, error) {
	s, err := newSearch(opts)
	if err != nil {
		return nil, err
	}
	defer s.pauses.watch(s.Threshold / 10)()

	s.Progress(s.probeName + " alone")
	res := &FreezeResult{Threshold: s.Threshold}
	w := s.watchProbe(ctx, s.Duration/4, s.Duration/30)
	res.Baseline = w.wait()
	s.usual, s.baseline = res.Baseline.Latency.P50, w

	obstacle, noisy := s.baselineProblem(res.Baseline)
	for _, suspect := range s.suspects {
		f := Finding{Method: suspect.opts.Method, URL: suspect.target.display, Verdict: VerdictInconclusive}
		if obstacle == "" && s.stuck && !s.awaitRecovery(ctx) {
			obstacle = fmt.Sprintf("%s was still not answering after an earlier suspect", s.probeName)
		}
		if ctx.Err() != nil {
			obstacle, noisy = "interrupted", false
		}
		if obstacle == "" {
			s.try(ctx, suspect, &f)
		} else {
			f.Summary, f.Noisy = s.cannotTell(suspect, obstacle), noisy
		}
		res.Findings = append(res.Findings, f)
	}

	order := []Verdict{VerdictFreeze, VerdictInconclusive, VerdictClear}
	slices.SortStableFunc(res.Findings, func(a, b Finding) int {
		return cmp.Or(slices.Index(order, a.Verdict)-slices.Index(order, b.Verdict), cmp.Compare(b.Freeze, a.Freeze))
	})
	res.Verdict, res.Summary = res.Findings[0].Verdict, res.Findings[0].Summary
	if n := len(res.Findings); n > 1 && res.Verdict == VerdictClear {
		res.Summary = fmt.Sprintf("none of the %d suspects freezes %s", n, s.probeName)
	}
	res.Interrupted = ctx.Err() != nil
	return res, nil
}

// A search is one FindFreeze.
type search struct {
	FreezeOptions
	probe     *run // only its options and target are used
	probeName string
	suspects  []*run
	interval  time.Duration // between probes
	pauses    pauses

	baseline *watch
	usual    time.Duration // the probe's median latency in the baseline
	stuck    bool          // the last suspect left the probe unanswered
}

func newSearch(o FreezeOptions) (*search, error) {
	o.Threshold = cmp.Or(o.Threshold, 50*time.Millisecond)
	o.Duration = cmp.Or(o.Duration, 6*time.Second)
	o.Timeout = cmp.Or(o.Timeout, 8*time.Second)
	if o.Progress == nil {
		o.Progress = func(string) {}
	}
	switch {
	case len(o.Suspects) == 0:
		return nil, errors.New("loadtest: no suspect")
	case o.Threshold < 10*time.Millisecond || o.Threshold > time.Second:
		return nil, fmt.Errorf("loadtest: threshold %v is not between 10ms and 1s", o.Threshold)
	case o.Duration < time.Second || o.Duration > longestPhase:
		return nil, fmt.Errorf("loadtest: duration %v is not between 1s and 10m", o.Duration)
	case o.Timeout < 4*o.Threshold || o.Timeout > longestPhase:
		return nil, fmt.Errorf("loadtest: timeout %v is not between four thresholds (%v) and 10m", o.Timeout, 4*o.Threshold)
	}
	s := &search{FreezeOptions: o, interval: min(o.Threshold/10, 50*time.Millisecond)}
	for _, req := range append([]Request{o.Probe}, o.Suspects...) {
		// The phase ends long before this, when the evidence is in.
		limit := 2*o.Duration + (patientCalls+1)*2*(o.Timeout+2*maxGap+o.Threshold)
		r, err := newRun(Options{
			URL: req.URL, Method: req.Method, Header: req.Header, Body: req.Body,
			Concurrency: 1, Duration: limit, Slot: max(limit/maxSlots+1, 50*time.Millisecond),
			Timeout: o.Timeout, TLS: o.TLS, Dial: o.Dial,
		})
		if err != nil {
			return nil, err
		}
		s.suspects = append(s.suspects, r)
	}
	s.probe, s.suspects = s.suspects[0], s.suspects[1:]
	s.probeName = s.name(s.probe)
	return s, nil
}

// name is how a verdict refers to a request, such as "GET /report".
func (s *search) name(r *run) string {
	name := r.opts.Method + " " + r.target.path
	if r.target.addr != s.probe.target.addr {
		name = r.opts.Method + " " + r.target.display
	}
	twin := func(other *run) bool {
		return other != r && other.opts.Method == r.opts.Method && other.target.display == r.target.display
	}
	if i := slices.Index(s.suspects, r); i >= 0 && slices.ContainsFunc(s.suspects, twin) {
		name += fmt.Sprintf(" (suspect %d)", i+1)
	}
	return name
}

// awaitRecovery gives a server that the last suspect left frozen three timeouts
// to answer the probe promptly again.
func (s *search) awaitRecovery(ctx context.Context) bool {
	s.Progress("waiting for " + s.probeName + " to recover")
	c := &client{target: s.probe.target}
	defer c.close()
	for deadline := time.Now().Add(3 * s.Timeout); time.Now().Before(deadline) && sleep(ctx, minGap); {
		if s.prompt(c.do(ctx, time.Now(), s.Timeout)) {
			s.stuck = false
			return true
		}
	}
	return false
}

// prompt reports whether a probe was answered about as quickly as usual.
func (s *search) prompt(p Sample) bool {
	return p.Status != 0 && p.Latency-p.Lag < s.usual+s.Threshold/2
}

// try calls one suspect until the evidence is in, and fills in f.
func (s *search) try(ctx context.Context, suspect *run, f *Finding) {
	s.Progress("calling " + s.name(suspect))
	w := s.watchProbe(ctx, s.probe.opts.Duration, 0)
	suspect.start = w.start
	c := &client{target: suspect.target}
	defer c.close()

	// Every call starts just after a prompt probe, so it is never blamed for a
	// hold-up that was already under way. Random gaps keep the calls out of step
	// with anything periodic in the server.
	random := rand.New(rand.NewPCG(uint64(w.start.UnixNano()), 0)) // repeatable on a fake clock
	upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
	var calls []Call
	for gap := minGap; ; {
		sleep(ctx, gap/2+upTo(gap))
		if s.stuck = !w.awaitPrompt(ctx, time.Now().Add(s.Timeout)); s.stuck {
			break
		}
		if !sleep(ctx, upTo(s.interval)) || suspect.now() >= suspect.opts.Duration {
			break
		}
		call := suspect.send(ctx, c, suspect.now())
		calls = append(calls, Call{Start: call.Planned, End: call.Planned + call.Latency, Status: call.Status, Cause: call.Cause})

		// The freeze may outlast the call, or begin only after its response.
		sleep(ctx, s.margin())
		deadline := w.start.Add(call.Planned + s.Timeout + s.Threshold + maxGap)
		if s.stuck = !w.awaitPrompt(ctx, deadline); s.stuck || s.enough(w, calls) {
			break
		}
		gap = min(max(call.Latency, minGap), maxGap)
	}
	f.Suspect = suspect.result(ctx)
	f.Probe = w.end(s.stuck)

	quiet := []*watch{s.baseline}
	if !s.stuck && ctx.Err() == nil {
		s.Progress(s.probeName + " alone again")
		after := s.watchProbe(ctx, s.Duration/6, 0)
		f.After = after.wait()
		quiet = append(quiet, after)
	}
	e := s.weigh(w, calls, quiet...)
	f.Calls = e.calls
	s.judge(f, suspect, e, ctx.Err() != nil)
}

// enough reports whether more calls would be of no use.
func (s *search) enough(w *watch, calls []Call) bool {
	elapsed := time.Since(w.start)
	hopeless := len(calls) == 3 && !slices.ContainsFunc(calls, func(c Call) bool { return c.Cause == "" })
	if elapsed < s.Duration && !hopeless {
		return false
	}
	e := s.weigh(w, calls, s.baseline)
	if elapsed < s.Duration {
		return e.froze == 0
	}
	return e.verdict() != VerdictInconclusive || elapsed >= 2*s.Duration && len(calls) >= patientCalls
}

// sleep reports whether all of d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
