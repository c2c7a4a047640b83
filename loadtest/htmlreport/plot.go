package htmlreport

import (
	"fmt"
	"math"
	"time"
)

// Charts are drawn in units of about a pixel on a wide screen.
const (
	halfWidth, fullWidth = 660, 1360
	plotLeft             = 84
)

// A unit is a coordinate. It prints with the one decimal that a chart needs.
type unit float64

func (u unit) String() string { return fmt.Sprintf("%.1f", float64(u)) }

// A label is text at a point.
type label struct {
	X, Y unit
	Text string
}

// A box is a stretch of the x axis.
type box struct{ X, Width unit }

// A plot is the frame that both kinds of chart share: latency rises on a log scale.
type plot struct {
	Width, Height            unit // of the whole picture
	Left, Right, Top, Bottom unit // of the area for data
	XTicks                   []label
	Description              string // for those who cannot see it
	scale                    logScale
}

// A logScale runs from 10^low to 10^high seconds.
type logScale struct{ low, high int }

// newLogScale covers least to most. It always reaches from 0.1 ms to 100 ms, so
// that jitter is never magnified into a freeze.
func newLogScale(least, most time.Duration) logScale {
	s := logScale{low: -4, high: -1}
	if least < 100*time.Microsecond {
		s.low = -5
	}
	for math.Pow10(s.high) < most.Seconds() {
		s.high++
	}
	return s
}

func (p plot) y(d time.Duration) unit {
	decades := max(math.Log10(max(d, 1).Seconds())-float64(p.scale.low), 0)
	return p.Bottom - (p.Bottom-p.Top)*unit(decades)/unit(p.scale.high-p.scale.low)
}

// YTicks labels each power of ten.
func (p plot) YTicks() []label {
	var ticks []label
	for exp := p.scale.low; exp <= p.scale.high; exp++ {
		text := fmt.Sprintf("%g s", math.Pow10(exp))
		if exp < 0 {
			text = fmt.Sprintf("%g ms", math.Pow10(exp+3))
		}
		y := p.Bottom - (p.Bottom-p.Top)*unit(exp-p.scale.low)/unit(p.scale.high-p.scale.low)
		ticks = append(ticks, label{p.Left - 10, y, text})
	}
	return ticks
}

// Depth is the height of the area for data.
func (p plot) Depth() unit { return p.Bottom - p.Top }
