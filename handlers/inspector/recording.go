package inspector

import (
	"fmt"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

// The limits of a recording. The page refuses a file with more steps.
const (
	maxSteps      = 20_000
	maxOutput     = 1 << 20
	maxServerTime = time.Minute
	maxRunTime    = 10 * time.Minute
)

// A recording is a stretch of a loop's trace, which ends at the first limit that it reaches.
type recording struct {
	began, ended time.Time
	limit        time.Duration
	cut          string // which limit ended it

	steps   []step
	opening int // how many of them only say how things stood when it began
	output  int // bytes
}

// A step is a move, or else something that the program printed.
type step struct {
	loop.Move
	output string
}

type progress struct {
	Steps int  `json:"steps"`
	Full  bool `json:"full"`
}

func (r *recording) add(s step) {
	switch r.expire(s.At); {
	case r.cut != "":
	case len(r.steps) == maxSteps:
		r.end(s.At, fmt.Sprintf("%d steps", maxSteps))
	case r.output+len(s.output) > maxOutput:
		r.end(s.At, fmt.Sprintf("%d MiB of output", maxOutput>>20))
	default:
		r.steps = append(r.steps, s)
		r.output += len(s.output)
	}
}

func (r *recording) expire(now time.Time) {
	if r.cut == "" && now.Sub(r.began) > r.limit {
		r.end(r.began.Add(r.limit), fmt.Sprintf("%.0f seconds", r.limit.Seconds()))
	}
}

func (r *recording) end(at time.Time, cut string) {
	if r.ended.IsZero() {
		r.ended, r.cut = at, cut
	}
}
