package htmlreport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oneloop-go/oneloop/loadtest"
)

// A timeline is a chart of a panel's latency over time. A run has at most 2,000
// slots and all else is merged by position, which bounds its size.
type timeline struct {
	plot
	Slowest, Median string // SVG paths
	Peak            *label
	Dead            []box  // Every request failed.
	Crosses         []unit // Some did.
	Bands           []box
	BandLabel       *label
	Stalls          []box
	StallLane       unit // Where their strip is, or zero for none.
	Empty           string

	start time.Time
	span  time.Duration
}

func present(results ...*loadtest.Result) []*loadtest.Result {
	return slices.DeleteFunc(results, func(res *loadtest.Result) bool { return res == nil })
}

func (p Panel) probes() []*loadtest.Result { return present(p.Before, p.Main, p.After) }

// extent returns when the panel's first run began, and how long until its last ended.
func (p Panel) extent() (start time.Time, span time.Duration) {
	runs := present(p.Before, p.Main, p.After, p.Heavy)
	if len(runs) == 0 {
		return start, 0
	}
	start = slices.MinFunc(runs, func(a, b *loadtest.Result) int { return a.Start.Compare(b.Start) }).Start
	for _, res := range runs {
		span = max(span, res.Start.Add(res.Elapsed).Sub(start))
	}
	return start, span
}

func newTimeline(p Panel, stalls []Stall, width unit, span time.Duration, scale logScale) *timeline {
	t := &timeline{
		plot: plot{
			Width: width, Height: 332, Left: plotLeft, Right: width - 38, Top: 34, Bottom: 300, scale: scale,
			Description: "Latency over time, on a log scale: " + p.Name,
		},
		span: max(span, time.Millisecond),
	}
	start, length := p.extent()
	t.start = start
	t.markTime()
	t.trace(p.probes())
	t.markFailures(p.probes())

	calls := p.Calls
	if len(calls) == 0 && p.Heavy != nil && p.Heavy.Sent > 0 {
		calls = []Span{{p.Heavy.Start, p.Heavy.Elapsed}}
	}
	if t.Bands = t.boxes(calls); len(t.Bands) > 0 && len(t.Crosses) == 0 { // the crosses use the same strip
		last := t.Bands[len(t.Bands)-1]
		t.BandLabel = &label{min(max((t.Bands[0].X+last.X+last.Width)/2, t.Left+70), t.Right-70), t.Top - 8, "heavy requests"}
	}

	var stalled []Span
	for _, s := range stalls {
		if s.Began.Before(start.Add(length)) && s.Began.Add(s.Duration).After(start) {
			stalled = append(stalled, Span{s.Began, s.Duration})
		}
	}
	if len(stalls) > 0 {
		t.StallLane, t.Stalls = t.Height+4, t.boxes(stalled)
		t.Height += 26
	}
	return t
}

func (t *timeline) x(when time.Time) unit {
	return t.Left + (t.Right-t.Left)*unit(min(max(float64(when.Sub(t.start))/float64(t.span), 0), 1))
}

// markTime puts ticks at round times.
func (t *timeline) markTime() {
	most := float64(t.Right-t.Left) / 85
	base, name := time.Second, "s"
	switch {
	case t.span > 5*time.Hour:
		base, name = time.Hour, "h"
	case t.span > 5*time.Minute:
		base, name = time.Minute, "min"
	case t.span < time.Second:
		base, name = time.Millisecond, "ms"
	}
	length, tenths := float64(t.span)/float64(base)*10, 1
	for i := 0; length/float64(tenths) > most; i++ {
		tenths = tenths * []int{4, 5, 4}[i%3] / 2 // 1, 2, 5, 10
	}
	for at := 0; float64(at) <= length; at += tenths {
		x := t.x(t.start.Add(base / 10 * time.Duration(at)))
		t.XTicks = append(t.XTicks, label{x, t.Bottom + 24, fmt.Sprintf("%g %s", float64(at)/10, name)})
	}
}

// trace draws each slot that had a success, at the time when its requests were due.
func (t *timeline) trace(runs []*loadtest.Result) {
	var slowest, median strings.Builder
	var worst time.Duration
	var end time.Time // of the stretch being drawn; zero between stretches
	finish := func() {
		if !end.IsZero() {
			fmt.Fprintf(&slowest, "V%v", t.Bottom)
		}
		end = time.Time{}
	}
	for _, res := range runs {
		for i, slot := range res.Slots {
			when := spanOf(res, slot)
			if slot.OK == 0 {
				if slot.Latency.Max > worst { // a timeout, say: no drawn slot so far is the worst
					worst, t.Peak = slot.Latency.Max, nil
				}
				// A run's last slot may be empty only because the run ended in it.
				if slot.Sent > 0 || i < len(res.Slots)-1 {
					finish()
				}
				continue
			}
			if when.Start.Sub(end) > 2*res.SlotWidth {
				finish()
			}
			from, to := t.x(when.Start), t.x(when.Start.Add(when.Duration))
			if end.IsZero() {
				fmt.Fprintf(&slowest, "M%v %v", from, t.Bottom)
				fmt.Fprintf(&median, "M%v %v", from, t.y(slot.Latency.P50))
			} else if i == 0 {
				fmt.Fprintf(&slowest, "H%v", from)
				fmt.Fprintf(&median, "H%v", from)
			}
			fmt.Fprintf(&slowest, "V%vH%v", t.y(slot.Latency.Max), to)
			fmt.Fprintf(&median, "V%vH%v", t.y(slot.Latency.P50), to)
			end = when.Start.Add(when.Duration)

			if slot.Latency.Max > worst {
				worst = slot.Latency.Max
				x := min(max((from+to)/2, t.Left+90), t.Right-70)
				t.Peak = &label{x, t.y(worst) - 11, "worst " + millis(worst)}
			}
		}
	}
	finish()
	t.Slowest, t.Median = slowest.String(), median.String()
}

func spanOf(res *loadtest.Result, slot loadtest.Slot) Span {
	return Span{res.Start.Add(slot.Start), min(res.SlotWidth, max(res.Elapsed-slot.Start, 0))}
}

func (t *timeline) markFailures(runs []*loadtest.Result) {
	var dead, failing []Span
	for _, res := range runs {
		for _, slot := range res.Slots {
			if slot.Failed == 0 {
				continue
			}
			failing = append(failing, spanOf(res, slot))
			if slot.OK == 0 {
				dead = append(dead, spanOf(res, slot))
			}
		}
	}
	t.Dead = t.boxes(dead)

	const crossWidth = 16
	next := t.Left
	for _, b := range t.boxes(failing) {
		for x := max(b.X+min(b.Width, crossWidth)/2, next); x <= b.X+b.Width; x += crossWidth {
			t.Crosses, next = append(t.Crosses, x), x+crossWidth
		}
	}
	switch {
	case t.Slowest != "":
	case len(dead) > 0:
		t.Empty = "Every request failed"
	default:
		t.Empty = "No request was sent"
	}
}

// boxes places spans on the time axis, and merges those that could not be told apart.
func (t *timeline) boxes(spans []Span) []box {
	const least = 2
	var placed, merged []box
	for _, s := range spans {
		x := t.x(s.Start)
		placed = append(placed, box{x, max(t.x(s.Start.Add(s.Duration))-x, least)})
	}
	slices.SortFunc(placed, func(a, b box) int { return cmp.Compare(a.X, b.X) })
	for _, b := range placed {
		if n := len(merged) - 1; n >= 0 && b.X < merged[n].X+merged[n].Width+1 {
			merged[n].Width = max(merged[n].Width, b.X+b.Width-merged[n].X)
			continue
		}
		merged = append(merged, b)
	}
	return merged
}

// Middle is the centre of the area for data.
func (t *timeline) Middle() label { return label{X: (t.Left + t.Right) / 2, Y: (t.Top + t.Bottom) / 2} }
