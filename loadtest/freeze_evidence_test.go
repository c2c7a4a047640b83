package loadtest

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

// A script builds the observations of a server with one loop, with no clock.
type script struct {
	now    time.Duration
	calls  []Call
	blocks []holdUp
}

// call adds a gap, then a call that awaits and then blocks.
func (s *script) call(gap, await, block time.Duration) {
	start := s.now + gap
	for _, b := range s.blocks {
		if b.from <= start && start < b.to {
			start = b.to + 5*ms
		}
	}
	s.calls = append(s.calls, Call{Start: start, End: start + await + block})
	s.block(start+await, block)
	s.now = start + await + block + 30*ms
}

func (s *script) block(at, d time.Duration) {
	if d > 0 {
		s.blocks = append(s.blocks, holdUp{from: at, to: at + d})
	}
}

// observe adds the default baseline and rest. Blocks at negative times are in the baseline.
func (s *script) observe() observations {
	o := observations{threshold: 50 * ms, interval: 5 * ms, calls: s.calls}
	slices.SortFunc(s.blocks, func(a, b holdUp) int { return cmp.Compare(a.from, b.from) })
	for due := -1500 * ms; due < s.now+time.Second; due += o.interval {
		p := reading{due: due, sent: due, ended: due}
		for _, b := range s.blocks {
			if b.from <= p.ended && p.ended < b.to {
				p.ended = b.to
			}
		}
		if due < 0 {
			o.baseline = append(o.baseline, p)
		} else {
			o.probes = append(o.probes, p)
		}
	}
	return o
}

// In each of six calls, a probe's answer is read 200 ms after it was sent.
func TestTheGeneratorsOwnPausesAreNeitherAFreezeNorAPass(t *testing.T) {
	for paused, want := range map[time.Duration]Verdict{0: VerdictFreeze, 20 * ms: VerdictFreeze, 190 * ms: VerdictInconclusive} {
		var s script
		for range 6 {
			s.call(770*ms, 0, 200*ms)
		}
		o := s.observe()
		for i := range o.probes {
			o.probes[i].paused = paused
		}
		if e := o.weigh(); e.verdict() != want || e.calls[0].Held != 200*ms-paused {
			t.Errorf("paused for %v: %s, held %v; want %s", paused, e.verdict(), e.calls[0].Held, want)
		}
	}
}

func TestTheGeneratorsLagIsNotTakenOffTwice(t *testing.T) {
	var s script
	for range 6 {
		s.call(910*ms, 0, 60*ms)
	}
	o := s.observe()
	o.usual, o.usualLag = 20*ms, 20*ms
	for i := range o.probes {
		o.probes[i].due -= o.usualLag
	}
	if e := o.weigh(); e.verdict() != VerdictFreeze || e.longest != 60*ms {
		t.Errorf("%s, held %v", e.verdict(), e.longest)
	}
}

func TestAFewCallsOfAQuickRouteAreNoPass(t *testing.T) {
	for await, want := range map[time.Duration]Verdict{ms: VerdictInconclusive, time.Second: VerdictClear} {
		var s script
		for range 4 {
			s.call(1500*ms-await, await, 0)
		}
		o := s.observe()
		o.duration = 6 * time.Second
		if got := o.weigh().verdict(); got != want {
			t.Errorf("four calls of %v: %s, want %s", await, got, want)
		}
	}
}

func TestOnlyTheLongestPauseIsTakenOffAWait(t *testing.T) {
	at := func(d time.Duration) time.Time { return time.Time{}.Add(d) }
	p := pauses{list: []pause{{at(0), at(90 * ms)}, {at(100 * ms), at(130 * ms)}, {at(190 * ms), at(400 * ms)}}}
	if got := p.longest(at(70*ms), at(200*ms)); got != 30*ms {
		t.Errorf("got %v, want 30ms", got)
	}
}

func TestAHoldUpThatTheServerLacksOnItsOwnNeverPasses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
	for i := range 300 {
		var s script
		n, every, await, block := 1+random.IntN(50), 1+random.IntN(50), upTo(400*ms), 60*ms+upTo(time.Second)
		guilty := random.IntN(min(n, every))
		for call := range n {
			if call%every == guilty {
				s.call(50*ms+upTo(100*ms), await, block)
			} else {
				s.call(50*ms+upTo(100*ms), await, 0)
			}
		}
		s.block(-time.Second, upTo(block/3)) // noise of another size
		e := s.observe().weigh()
		if e.verdict() == VerdictClear || e.verdict() == VerdictInconclusive && !e.needsMore(1, s.now) {
			t.Errorf("case %d: %s with %d hold-ups of %v in %d calls", i, e.verdict(), e.froze, block, n)
		}
	}
}

func TestNoiseAloneSeldomFails(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
	verdicts := map[Verdict]int{}
	for range 300 {
		var s script
		for at := -1500 * ms; at < 7*time.Second; at += 150*ms + time.Duration(random.ExpFloat64()*float64(700*ms)) {
			s.block(at, 50*ms+upTo(100*ms))
		}
		for await := upTo(200 * ms); s.now < 6*time.Second; {
			s.call(50*ms+upTo(100*ms), await, 0)
		}
		verdicts[s.observe().weigh().verdict()]++
	}
	if verdicts[VerdictFreeze] > 1 || verdicts[VerdictClear] < 200 {
		t.Errorf("after one round: %v", verdicts)
	}
}

func TestLongHoldUpsInEveryCallAreAFreezeBesideShorterNoise(t *testing.T) {
	var s script
	for _, await := range []time.Duration{900 * ms, 1700 * ms, 400 * ms, 1300 * ms} {
		s.call(400*ms, await, 2*time.Second)
	}
	s.block(s.now+300*ms, 400*ms)
	if e := s.observe().weigh(); e.verdict() != VerdictFreeze {
		t.Errorf("%s: %+v", e.verdict(), e)
	}
}

func TestTheCallsGoOnUpToALimit(t *testing.T) {
	var s script
	for _, block := range []time.Duration{0, 0, 0, 200 * ms, 0, 0} {
		s.call(100*ms, 0, block)
	}
	e := s.observe().weigh()
	if !e.needsMore(maxRounds-1, time.Minute) || e.needsMore(maxRounds, time.Minute) || e.needsMore(2, 2*longestPhase) {
		t.Errorf("%s: %+v", e.verdict(), e)
	}
}
