package htmlreport

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/oneloop-go/oneloop/loadtest"
)

// percentiles is a chart of how long each share of the requests took.
type percentiles struct {
	plot
	Curves []*curve
}

// A curve joins measured percentiles. Its dashes, marks and label tell it from the others.
type curve struct {
	Tone, Dashes, Mark string
	Path               string
	Points             []label
	Label              label
	Leader             string // from its end to its label

	latency loadtest.Latency
}

var (
	// A tenfold rarer request is one step to the right.
	stops = []struct {
		name string
		at   unit
		of   func(loadtest.Latency) time.Duration
	}{
		{"min", 0, func(l loadtest.Latency) time.Duration { return l.Min }},
		{"p50", 0.7, func(l loadtest.Latency) time.Duration { return l.P50 }},
		{"p90", 1.4, func(l loadtest.Latency) time.Duration { return l.P90 }},
		{"p99", 2.4, func(l loadtest.Latency) time.Duration { return l.P99 }},
		{"p99.9", 3.4, func(l loadtest.Latency) time.Duration { return l.P999 }},
		{"max", 4.4, func(l loadtest.Latency) time.Duration { return l.Max }},
	}
	dashes = []string{"none", "12 6", "3 5", "14 5 3 5"}
	marks  = []string{"circle", "square", "triangle"}
)

// newPercentiles returns nil for no curves.
func newPercentiles(curves []*curve, width unit, scale logScale) *percentiles {
	if len(curves) == 0 {
		return nil
	}
	const lineHeight = 22
	bottom := max(270, 14+lineHeight*unit(len(curves)))
	p := &percentiles{Curves: curves, plot: plot{
		Width: width, Height: bottom + 32, Left: plotLeft, Right: width * 0.68, Top: 14, Bottom: bottom, scale: scale,
		Description: "Latency by percentile, on a log scale",
	}}
	for _, stop := range stops {
		x := p.Left + 14 + (p.Right-p.Left-14)*stop.at/stops[len(stops)-1].at
		p.XTicks = append(p.XTicks, label{x, p.Bottom + 24, stop.name})
	}
	for i, c := range curves {
		c.Dashes, c.Mark = dashes[i%len(dashes)], marks[i%len(marks)]
		for j, stop := range stops {
			d := stop.of(c.latency)
			point := label{p.XTicks[j].X, p.y(d), fmt.Sprintf("%s: %s %s", c.Label.Text, stop.name, millis(d))}
			c.Points = append(c.Points, point)
			c.Path += fmt.Sprintf("%v,%v ", point.X, point.Y)
		}
		c.Label = label{p.Right + 26, p.y(c.latency.Max), clip(c.Label.Text, int((width-p.Right-26)/12.5))}
	}

	// Labels keep their curves' order, and move apart where they would overlap.
	ranked := slices.SortedStableFunc(slices.Values(curves), func(a, b *curve) int { return cmp.Compare(a.Label.Y, b.Label.Y) })
	floor := p.Top
	for i, c := range ranked {
		end := c.Label.Y
		c.Label.Y = min(max(end, floor), p.Bottom-lineHeight*unit(len(ranked)-1-i))
		c.Leader = fmt.Sprintf("M%v %vL%v %v", p.Right+8, end, c.Label.X-4, c.Label.Y)
		floor = c.Label.Y + lineHeight
	}
	return p
}
