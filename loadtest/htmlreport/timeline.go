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
	Lanes           []lane
	Empty           string

	start time.Time
	span  time.Duration
}

// A lane is a labelled strip below the time axis.
type lane struct {
	Name  string
	Y     unit
	Boxes []box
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
			Width: width, Height: 312, Left: plotLeft, Right: width - 24, Top: 34, Bottom: 280, scale: scale,
			Description: "Latency over time, on a log scale: " + p.Name,
		},
		span: max(span, time.Millisecond),
	}
	start, length := p.extent()
	t.start = start
	t.markTime()
	t.trace(p.probes())

	calls := p.Calls
	if len(calls) == 0 && p.Heavy != nil && p.Heavy.Sent > 0 {
		calls = []Span{{p.Heavy.Start, p.Heavy.Elapsed}}
	}
	t.Bands = t.boxes(calls)

	var stalled []Span
	for _, s := range stalls {
		if s.Began.Before(start.Add(length)) && s.Began.Add(s.Duration).After(start) {
			stalled = append(stalled, Span{s.Began, s.Duration})
		}
	}
	if len(stalls) > 0 {
		t.Lanes = []lane{{"stalls", t.Height + 4, t.boxes(stalled)}}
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

// trace draws each slot at the time when its requests were due.
func (t *timeline) trace(runs []*loadtest.Result) {
	var slowest, median strings.Builder
	var dead, failing []Span
	var worst time.Duration
	for _, res := range runs {
		joined := false // to the slot before
		for i, slot := range res.Slots {
			when := Span{res.Start.Add(slot.Start), res.SlotWidth}
			if slot.Failed > 0 {
				failing = append(failing, when)
			}
			if slot.OK == 0 {
				if slot.Failed > 0 {
					dead = append(dead, when)
				}
				continue
			}
			from, to := t.x(when.Start), t.x(when.Start.Add(min(when.Duration, max(res.Elapsed-slot.Start, 0))))
			if !joined {
				fmt.Fprintf(&slowest, "M%v %v", from, t.Bottom)
				fmt.Fprintf(&median, "M%v %v", from, t.y(slot.Latency.P50))
			}
			fmt.Fprintf(&slowest, "V%vH%v", t.y(slot.Latency.Max), to)
			fmt.Fprintf(&median, "L%v %v", (from+to)/2, t.y(slot.Latency.P50))
			if joined = i+1 < len(res.Slots) && res.Slots[i+1].OK > 0; !joined {
				fmt.Fprintf(&slowest, "V%v", t.Bottom)
				fmt.Fprintf(&median, "H%v", to)
			}
			if slot.Latency.Max > worst {
				worst = slot.Latency.Max
				x := min(max((from+to)/2, t.Left+85), t.Right-70)
				t.Peak = &label{x, t.y(worst) - 10, "worst " + millis(worst)}
			}
		}
	}
	t.Slowest, t.Median, t.Dead = slowest.String(), median.String(), t.boxes(dead)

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
