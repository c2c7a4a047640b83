package loadtest

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"
)

// A trial is the calls to one suspect, under one watch of the probe.
type trial struct {
	*search
	watch  *watch
	client *client
	random *rand.Rand

	settled time.Duration // when the probe's connections were open and answering
	samples []Sample      // of the calls
	calls   []Call
}

// try calls one suspect in rounds until the evidence is in, and fills in f. The
// probe runs alone after each round, and only then is the evidence weighed, so the
// verdict that ends the rounds is the one that is given.
func (s *search) try(ctx context.Context, suspect *run, f *Finding) {
	w := s.watchProbe(ctx, maxTime, 0)
	t := &trial{
		search: s, watch: w, client: &client{target: suspect.target},
		random: rand.New(rand.NewPCG(uint64(w.start.UnixNano()), 0)), // repeatable on a fake clock
	}
	defer t.client.close()
	sleep(ctx, probeSpread*s.interval) // the probe reaches every process before the suspect picks one

	var e evidence
	var called time.Duration // when the last round's calls ended
	var rested bool
	for round, step, rest := 1, "calling "+s.name(suspect), s.Duration/6; ; round++ {
		s.Progress(step)
		hopeless := t.callUntil(ctx, w.now()+s.Duration)
		called = w.now()
		if rested = !s.stuck && ctx.Err() == nil; rested {
			s.Progress(s.probeName + " alone again")
			sleep(ctx, rest)
			t.awaitPrompt(ctx, w.now())
		}
		if s.stuck || ctx.Err() != nil {
			w.end(true)
			e = t.weigh()
			break
		}
		if e = t.weigh(); hopeless || !e.needsMore(round, w.now()) {
			w.end(false)
			break
		}
		step, rest = "calling "+s.name(suspect)+" again, since the evidence is unclear", aftermath+s.Duration/3
	}

	if rested {
		f.After = w.part(called, w.now())
	} else {
		called = w.now() + 1
	}
	f.Probe = w.part(0, called)
	f.Suspect = sumUp(&Result{
		Method: f.Method, URL: f.URL, Concurrency: 1, Start: w.start, Interrupted: ctx.Err() != nil,
	}, t.samples, 0, called)
	f.Calls = e.calls
	s.judge(f, suspect, e, ctx.Err() != nil)
}

// callUntil makes at least one call, unless the probe is stuck or ctx ends. It
// stops early if the first three calls fail and hold up nothing.
func (t *trial) callUntil(ctx context.Context, end time.Duration) (hopeless bool) {
	for t.call(ctx) {
		if len(t.calls) == 3 && !slices.ContainsFunc(t.calls, func(c Call) bool { return c.Cause == "" }) && t.weigh().froze == 0 {
			return true
		}
		if t.watch.now() >= end {
			break
		}
	}
	return false
}

// call makes one call after a gap, and reports whether another may follow.
func (t *trial) call(ctx context.Context) bool {
	// A new connection may reach another of the server's processes.
	t.client.redial(ctx, t.Timeout)

	if !t.pause(ctx) {
		return false
	}
	if len(t.calls) == 0 {
		t.settled = t.watch.now()
	}
	if !sleep(ctx, t.upTo(t.interval)) {
		return false
	}
	start := t.watch.now()
	call := t.client.do(ctx, t.watch.start.Add(start), t.Timeout)
	call.Planned = start
	t.samples = append(t.samples, call)
	t.calls = append(t.calls, Call{Start: start, End: start + call.Latency, Status: call.Status, Cause: call.Cause})

	// The freeze may outlast the call, or begin only after its response.
	sleep(ctx, margin(t.Threshold))
	return t.awaitPrompt(ctx, start)
}

// pause waits a random gap, which keeps the calls out of step with anything periodic
// in the server. It ends just after a prompt probe, so a call is never blamed for
// a hold-up that was already under way.
func (t *trial) pause(ctx context.Context) bool {
	// A gap that ends in a hold-up is drawn again, or the call would start just as
	// that ends, and so in step with the next one.
	for range 5 {
		gap := t.gap()
		sleep(ctx, gap/2+t.upTo(gap))
		ended := t.watch.now()
		if !t.awaitPrompt(ctx, ended) {
			return false
		}
		if !t.watch.slowSince(ended) {
			break
		}
	}
	return true
}

// gap returns the mean length of the next gap. Gaps show what the server does with
// no call, which matters only once there is a hold-up to explain. Until then the
// time is better spent on calls, since only some of them may block.
func (t *trial) gap() time.Duration {
	if len(t.samples) == 0 {
		return minGap
	}
	if !t.watch.slowSince(t.settled) {
		return min(t.Duration/60, minGap)
	}
	return gapAfter(t.samples[len(t.samples)-1].Latency)
}

func gapAfter(latency time.Duration) time.Duration { return min(max(latency, minGap), maxGap) }

func (t *trial) upTo(d time.Duration) time.Duration { return time.Duration(t.random.Int64N(int64(d))) }

// awaitPrompt gives the probe a little over a timeout, counted from since, to be
// answered promptly. Otherwise it is stuck.
func (t *trial) awaitPrompt(ctx context.Context, since time.Duration) bool {
	t.stuck = !t.watch.awaitPrompt(ctx, t.watch.start.Add(since+t.Timeout+t.Threshold+maxGap))
	return !t.stuck
}

func (t *trial) weigh() evidence {
	return observations{
		threshold: t.Threshold, duration: t.Duration, interval: t.interval, usual: t.usual, usualLag: t.usualLag,
		baseline: t.baseline, probes: t.readings(t.watch, t.settled), calls: t.calls, stuck: t.stuck,
	}.weigh()
}

// readings returns the probes of w that were due from a time on.
func (s *search) readings(w *watch, from time.Duration) []reading {
	probes := w.between(from, maxTime)
	list := make([]reading, len(probes))
	for i, p := range probes {
		list[i] = reading{
			due: p.Planned, sent: p.Planned + p.Lag, ended: p.Planned + p.Latency, timedOut: p.Cause == CauseTimeout,
			paused: s.pauses.longest(w.start.Add(p.Planned+p.Lag), w.start.Add(p.Planned+p.Latency)),
		}
	}
	return list
}
