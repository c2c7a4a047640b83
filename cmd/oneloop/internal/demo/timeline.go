package demo

import (
	"math"
	"strings"
	"time"
)

const chartRows = 6

// A timeline is a trial cut into columns of equal time.
type timeline []column

type column struct {
	pinged bool
	failed bool
	worst  time.Duration // of the pings that were due in it
	heavy  bool          // heavy requests were running
}

func (t Trial) length() time.Duration { return t.After.Start.Add(t.After.Elapsed).Sub(t.Before.Start) }

// newTimeline spreads span, from the start of t, over width columns.
func newTimeline(t Trial, span time.Duration, width int) timeline {
	columns := make(timeline, width)
	cover := func(from time.Time, d time.Duration) timeline {
		at := func(when time.Time) int {
			return min(max(int(when.Sub(t.Before.Start)*time.Duration(width)/span), 0), width-1)
		}
		return columns[at(from) : at(from.Add(d))+1]
	}
	for _, res := range t.pings() {
		for _, slot := range res.Slots {
			if slot.Sent == 0 {
				continue
			}
			covered := cover(res.Start.Add(slot.Start), res.SlotWidth-1)
			for i := range covered {
				c := &covered[i]
				c.pinged, c.failed, c.worst = true, c.failed || slot.Failed > 0, max(c.worst, slot.Latency.Max)
			}
		}
	}
	loaded := cover(t.Heavy.Start, t.Heavy.Elapsed)
	for i := range loaded {
		loaded[i].heavy = true
	}
	return columns
}

func (t timeline) worst() (worst time.Duration) {
	for _, c := range t {
		worst = max(worst, c.worst)
	}
	return worst
}

var eighths = []rune(" ▁▂▃▄▅▆▇█")

// bars draws one row of a bar chart, counted from the bottom, on a linear scale
// up to top. Any answer at all shows as at least a sliver, and a failure as x.
func (t timeline) bars(row int, top time.Duration) string {
	return t.draw(func(c column) rune {
		switch {
		case c.failed:
			return 'x'
		case !c.pinged:
			return ' '
		}
		height := max(int(math.Round(float64(c.worst)/float64(top)*chartRows*8)), 1)
		return eighths[min(max(height-row*8, 0), 8)]
	})
}

// axis draws the time axis, doubled where heavy requests were running.
func (t timeline) axis() string {
	return t.draw(func(c column) rune {
		if c.heavy {
			return '═'
		}
		return '─'
	})
}

func (t timeline) draw(glyph func(column) rune) string {
	var b strings.Builder
	for _, c := range t {
		b.WriteRune(glyph(c))
	}
	return b.String()
}

// scaleTop returns a round figure at or above worst. It is never below the
// length of a freeze, so that harmless jitter is not blown up to look like one.
func scaleTop(worst time.Duration) time.Duration {
	step := frozenAfter
	for worst > 20*step {
		step *= 10
	}
	return max((worst + step - 1).Truncate(step), step)
}
