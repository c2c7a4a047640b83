package inspector

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
)

const (
	stallsVersion = 1
	keptStalls    = 512
	keptFrames    = 24
)

// A stallLog keeps the latest stalls, whether or not anybody watches.
type stallLog struct {
	loop    *loop.Loop
	sources *sources

	mu     sync.Mutex
	stalls []loop.Stall // oldest first
}

type stall struct {
	Route      string    `json:"route"`
	RequestID  string    `json:"request_id"`
	Began      time.Time `json:"began"`
	DurationMS float64   `json:"duration_ms"`
	Waited     int       `json:"waited"`
	Ended      bool      `json:"ended"`
	Cause      string    `json:"cause"`
	Source     *quote    `json:"source,omitempty"`
	Stack      []frame   `json:"stack"`
}

// add has the report of a stall's end replace that of its start.
func (l *stallLog) add(s loop.Stall) {
	s.ID = clip(s.ID)
	s.Stack = slices.Clone(s.Stack[:min(len(s.Stack), keptFrames)])
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := len(l.stalls) - 1; last >= 0 && l.stalls[last].Began.Equal(s.Began) {
		l.stalls[last] = s
		return
	}
	l.stalls = keep(l.stalls, s, keptStalls)
}

// latest returns at most n stalls, oldest first.
func (l *stallLog) latest(n int) []stall {
	l.mu.Lock()
	kept := slices.Clone(l.stalls[max(len(l.stalls)-n, 0):])
	l.mu.Unlock()

	stalls := make([]stall, len(kept))
	for i, s := range kept {
		cause := s.Cause()
		if !s.Ended && i == len(kept)-1 {
			if now := l.loop.Stats(); now.Blocked > s.Duration {
				s.Duration, s.Waited = now.Blocked, now.Tasks
			}
		}
		stalls[i] = stall{
			Route: s.Label, RequestID: s.ID, Began: s.Began, DurationMS: milliseconds(s.Duration),
			Waited: s.Waited, Ended: s.Ended, Cause: cause, Source: l.sources.quote(s.Source), Stack: make([]frame, len(s.Stack)),
		}
		for j, f := range s.Stack {
			stalls[i].Stack[j] = newFrame(f)
		}
	}
	return stalls
}

func (l *stallLog) serve(c *app.Ctx) error {
	return c.JSON(http.StatusOK, struct {
		Version int     `json:"version"`
		Stalls  []stall `json:"stalls"`
	}{stallsVersion, l.latest(keptStalls)})
}
