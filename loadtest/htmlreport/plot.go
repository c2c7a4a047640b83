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
type logScale struct{ low, high float64 }

// newLogScale covers least to most, with room above for a label. It always reaches
// from 0.1 ms to 100 ms, so that jitter is never magnified into a freeze.
func newLogScale(least, most time.Duration) logScale {
	low := min(math.Log10(max(least, 10*time.Microsecond).Seconds()), -4)
	high := math.Log10(max(most, time.Millisecond).Seconds())
	return logScale{low, max(high+(high-low)/7, -1)}
}

func (p plot) y(d time.Duration) unit { return p.yOfPower(math.Log10(max(d, 1).Seconds())) }

func (p plot) yOfPower(exp float64) unit {
	return p.Bottom - p.Depth()*unit(max(exp-p.scale.low, 0)/(p.scale.high-p.scale.low))
}

// YTicks labels each power of ten.
func (p plot) YTicks() []label {
	var ticks []label
	for exp := int(math.Ceil(p.scale.low)); float64(exp) <= p.scale.high; exp++ {
		text := fmt.Sprintf("%g s", math.Pow10(exp))
		if exp < 0 {
			text = fmt.Sprintf("%g ms", math.Pow10(exp+3))
		}
		ticks = append(ticks, label{p.Left - 10, p.yOfPower(float64(exp)), text})
	}
	return ticks
}

// Depth is the height of the area for data.
func (p plot) Depth() unit { return p.Bottom - p.Top }
