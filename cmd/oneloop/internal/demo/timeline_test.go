package demo

import (
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loadtest"
)

func TestTheChartShowsAFreezeWithoutColour(t *testing.T) {
	// Each figure is the slowest ping of one second, in milliseconds; 0 is a failure.
	pings := func(second int64, worst ...int) *loadtest.Result {
		res := &loadtest.Result{Start: time.Unix(second, 0), Elapsed: time.Duration(len(worst)) * time.Second, SlotWidth: time.Second}
		for i, ms := range worst {
			slot := loadtest.Slot{Start: time.Duration(i) * time.Second, Sent: 1, Latency: loadtest.Latency{Max: time.Duration(ms) * time.Millisecond}}
			if ms == 0 {
				slot.Failed = 1
			}
			res.Slots = append(res.Slots, slot)
		}
		return res
	}
	trial := Trial{
		Before: pings(0, 1, 1),
		Ping:   pings(2, 600, 350, 100),
		After:  pings(5, 1, 0),
		Heavy:  &loadtest.Result{Start: time.Unix(2, 0), Elapsed: 2900 * time.Millisecond},
	}
	line := newTimeline(trial, 8*time.Second, 8)
	var got []string
	for row := chartRows - 1; row >= 0; row-- {
		got = append(got, line.bars(row, scaleTop(line.worst())))
	}
	want := []string{
		"  █   x ",
		"  █   x ",
		"  █▄  x ",
		"  ██  x ",
		"  ██  x ",
		"▁▁███▁x ",
		"──═══───",
	}
	if got := strings.Join(append(got, line.axis()), "\n"); got != strings.Join(want, "\n") {
		t.Errorf("chart:\n%s", got)
	}
}

func TestJitterIsNotScaledUpToLookLikeAFreeze(t *testing.T) {
	if top := scaleTop(2 * time.Millisecond); top != frozenAfter {
		t.Errorf("top of the scale = %v", top)
	}
}
