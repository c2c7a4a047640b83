package loadtest

import (
	"math"
	"slices"
	"time"
)

const (
	// A freeze needs hold-ups that chance would give less often than proven. Under
	// doubtful, they are too suggestive for a pass.
	proven, doubtful = 0.001, 0.01

	// A hold-up of unmistakable needs no repeating, if nothing else comes near it.
	unmistakable = 2 * time.Second
)

// evidence is what the probes say about one suspect.
type evidence struct {
	calls   []Call
	froze   int           // calls with a hold-up
	blind   int           // other calls, in which the generator's own lag could hide one
	longest time.Duration // of the calls' hold-ups
	cutOff  bool          // one of them outlasted its probe
	stuck   bool          // and the probe never recovered

	strays       int // hold-ups that came with no call
	longestStray time.Duration

	chance float64 // that noise alone would favour the calls so much
}

func (e evidence) verdict() Verdict {
	n := len(e.calls)
	switch {
	case n == 0:
		return VerdictInconclusive
	case e.froze >= 3 && e.chance < proven,
		e.longest >= max(unmistakable, 10*e.longestStray) && (e.froze == n || e.cutOff && e.stuck):
		return VerdictFreeze
	case 2*(e.froze+e.blind) >= n, e.froze >= 2 && e.chance < doubtful:
		return VerdictInconclusive
	}
	return VerdictClear
}

// A holdUp is a stretch in which probes waited past the threshold.
type holdUp struct {
	from, to time.Duration
	held     time.Duration // the longest wait of one probe
}

// margin widens a call at both ends: a probe sent just before it may be served
// after it, and work that it started may run just after its response.
func (s *search) margin() time.Duration { return s.Threshold / 2 }

// held returns how much of a probe's wait only the server can explain.
func (s *search) held(w *watch, p Sample) time.Duration {
	paused := s.pauses.longest(w.start.Add(p.Planned+p.Lag), w.start.Add(p.Planned+p.Latency))
	return max(p.Latency-p.Lag-paused-s.usual, 0)
}

func (s *search) holdUps(w *watch, probes []Sample) (list []holdUp) {
	for _, p := range probes {
		h := holdUp{p.Planned + p.Lag, p.Planned + p.Latency, s.held(w, p)}
		if h.held < s.Threshold {
			continue
		}
		if last := len(list) - 1; last >= 0 && h.from <= list[last].to {
			list[last].to, list[last].held = max(list[last].to, h.to), max(list[last].held, h.held)
		} else {
			list = append(list, h)
		}
	}
	return list
}

// weigh compares the hold-ups during calls with those between them and in the
// quiet watches, which must have ended.
func (s *search) weigh(w *watch, calls []Call, quiet ...*watch) evidence {
	e := evidence{calls: slices.Clone(calls), stuck: s.stuck}
	probes := w.snapshot()

	// A hold-up can begin only while none is under way, so exposed and control
	// leave out the time spent in one.
	var exposed, control time.Duration
	var lengths, onsets []time.Duration
	rest := probes
	for i := range e.calls {
		c := &e.calls[i]
		var onset, slowest time.Duration
		for ; len(rest) > 0 && rest[0].Planned <= c.End+s.margin(); rest = rest[1:] {
			p := rest[0]
			if p.Planned+p.Latency < c.Start {
				continue
			}
			slowest = max(slowest, p.Latency-s.usual)
			if held := s.held(w, p); held > c.Held {
				c.Held, onset = held, p.Planned-c.Start
			}
			e.cutOff = e.cutOff || p.Cause == CauseTimeout && s.held(w, p) >= s.Threshold
		}
		var frozen time.Duration
		if c.Froze = c.Held >= s.Threshold; c.Froze {
			e.froze++
			e.longest, frozen = max(e.longest, c.Held), c.Held
			lengths, onsets = append(lengths, c.Held), append(onsets, onset)
		} else if slowest >= s.Threshold {
			e.blind++
		}
		exposed += max(c.End-c.Start-frozen, 0) + 2*s.margin()
		control -= max(c.End-c.Start, frozen) + 2*s.margin()
	}
	if len(probes) > 0 {
		control = max(control+probes[len(probes)-1].Planned, 0)
	}

	strays := slices.DeleteFunc(s.holdUps(w, probes), func(h holdUp) bool {
		return slices.ContainsFunc(calls, func(c Call) bool { return h.from <= c.End+s.margin() && h.to >= c.Start })
	})
	for _, q := range quiet {
		strays = append(strays, s.holdUps(q, q.snapshot())...)
		control += q.result.Elapsed
	}
	// Noise explains only hold-ups of about its own size.
	var typical time.Duration
	if slices.Sort(lengths); e.froze > 0 {
		typical = lengths[(e.froze-1)/2]
	}
	rivals := 0
	for _, h := range strays {
		e.strays++
		e.longestStray = max(e.longestStray, h.held)
		control -= h.held
		if h.held >= typical/2 {
			rivals++
		}
	}
	e.chance = atLeast(e.froze, e.froze+rivals, float64(exposed)/float64(exposed+max(control, 1)))

	// A slow suspect leaves time for few calls. Hold-ups at the same point of
	// every one are no accident either.
	if n := float64(len(calls)); e.froze == len(calls) && n >= 3 {
		spread := slices.Max(onsets) - slices.Min(onsets) + s.interval
		e.chance = min(e.chance, n*math.Pow(float64(spread)/(float64(exposed)/n), n-1))
	}
	return e
}

// atLeast returns the chance of k or more hits in n tries that each hit with chance p.
func atLeast(k, n int, p float64) (chance float64) {
	if k == 0 {
		return 1
	}
	logFactorial := func(n int) float64 {
		v, _ := math.Lgamma(float64(n + 1))
		return v
	}
	for i := k; i <= n; i++ {
		ways := logFactorial(n) - logFactorial(i) - logFactorial(n-i)
		chance += math.Exp(ways + float64(i)*math.Log(p) + float64(n-i)*math.Log1p(-p))
	}
	return chance
}
