package loadtest

import (
	"math"
	"slices"
	"time"
)

// Each function here returns how often noise, which takes no notice of the calls,
// would look as guilty as the hold-ups that were seen.

// chanceInCalls judges the hold-ups of at least floor by how many fell in calls,
// and by how many of those began at the same point of their call.
func (t *tally) chanceInCalls(floor time.Duration) float64 {
	if t.periodic(floor) {
		return 1
	}
	var onsets []time.Duration
	for _, h := range t.inCallsFrom(floor) {
		onsets = append(onsets, h.onset)
	}
	strays := countFrom(t.strays, floor)
	all, share := len(onsets)+strays, float64(t.exposed)/float64(t.total)

	// Strays may be periodic, and then only the random gap keeps them out of step.
	cycle := t.total / time.Duration(len(t.calls))
	if strays > 0 {
		cycle = t.gap()
	}
	_, inStep := t.chanceInStep(onsets, all, float64(all)*share, cycle)
	return min(atLeast(len(onsets), all, share), inStep)
}

// periodic reports whether the hold-ups of at least floor keep a beat, in calls and
// out. That is a timer of the server's own, since the gaps are random. Calls wait
// for hold-ups to end, so they can fall in step with it and look guilty.
func (t *tally) periodic(floor time.Duration) bool {
	list := slices.DeleteFunc(slices.Clone(t.all), func(h holdUp) bool { return h.held < floor })
	if len(list) < 4 || len(list) <= len(t.inCallsFrom(floor)) {
		return false
	}
	var beats []time.Duration
	for i, h := range list[1:] {
		beats = append(beats, h.from-list[i].from)
	}
	slices.Sort(beats)
	median := beats[len(beats)/2]
	off := slices.DeleteFunc(beats, func(d time.Duration) bool { return (d - median).Abs() <= 3*t.interval })
	return 4*len(off) < len(list)
}

// chanceAfterCalls looks for hold-ups at a fixed delay after the responses, and
// also returns that delay and the longest of them.
func (t *tally) chanceAfterCalls() (delay, held time.Duration, chance float64) {
	var delays []time.Duration
	longest := map[time.Duration]time.Duration{}
	for _, h := range t.all {
		for i, c := range slices.Backward(t.callsBefore(h.from)) {
			d := h.from - c.End
			if d > aftermath {
				break
			}
			// A response that was itself held up keeps step with periodic noise.
			_, wasHeld := slices.BinarySearchFunc(t.inCalls, i, func(h callHoldUp, i int) int { return h.call - i })
			if d > margin(t.threshold) && !wasHeld {
				delays, longest[d] = append(delays, d), max(longest[d], h.held)
			}
		}
	}
	group, chance := t.chanceInStep(delays, len(t.all), float64(len(delays)), t.gap())
	for _, d := range group {
		delay, held = group[0], max(held, longest[d])
	}
	if t.periodic(held / 2) {
		return 0, 0, 1
	}
	return delay, held, chance
}

// chanceInStep finds the largest group of offsets that are nearly equal. They come
// from some of n hold-ups, each of which noise would put anywhere in a cycle, and
// any of about starts offsets could have begun such a group.
func (t *tally) chanceInStep(offsets []time.Duration, n int, starts float64, cycle time.Duration) (group []time.Duration, chance float64) {
	slices.Sort(offsets)
	chance = 1
	widths := []time.Duration{2 * t.interval, 6 * t.interval}
	for _, width := range widths {
		var largest []time.Duration
		for i, first := range offsets {
			if size, _ := slices.BinarySearch(offsets[i:], first+width); size > len(largest) {
				largest = offsets[i : i+size]
			}
		}
		if len(largest) < 3 || width >= cycle {
			continue
		}
		c := float64(len(widths)) * starts * atLeast(min(len(largest), n)-1, n-1, float64(width)/float64(cycle))
		if c < chance {
			group, chance = largest, c
		}
	}
	return group, chance
}

// chanceInFirst judges hold-ups that fell in the first calls and nowhere else. One
// that begins with its call, or ends with it, had little room to be an accident.
func (t *tally) chanceInFirst(first []callHoldUp) float64 {
	var room time.Duration
	for _, h := range first {
		edge := min(h.onset.Abs(), (h.length - h.onset).Abs())
		room += min(t.exposure(h.length), 4*(edge+t.interval))
	}
	return math.Pow(float64(room)/float64(t.total), float64(len(first)))
}

// gap returns about how much the gaps between calls vary.
func (t *tally) gap() time.Duration {
	return gapAfter(t.exposed/time.Duration(max(len(t.calls), 1)) - t.exposure(0))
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
