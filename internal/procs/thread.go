package procs

import "time"

// A Thread is a worker's own thread, which the kernel schedules behind the loop for as long as that
// costs the worker little. Beside a busy neighbour a low priority would leave it a tenth of a core
// and gain the loop nothing, so there it competes as an equal. A nil Thread is an ordinary goroutine.
type Thread struct {
	low         bool
	looked      time.Time
	ran, waited time.Duration // the thread's totals at the last judgement
}

const (
	// window is how much time a judgement rests on.
	window = 200 * time.Millisecond
	// A low thread that ran for less than starved of the time that it could have moves to an ordinary
	// one, and an ordinary one that ran for more than uncontested is lowered again.
	starved, uncontested = 0.3, 0.75
)

// Starved is for between jobs. It reports whether the worker should return and be started again by
// [GoOnThread] at ordinary priority, since a process may not raise one.
func (t *Thread) Starved() bool {
	if t == nil || time.Since(t.looked) < window/4 {
		return false
	}
	t.looked = time.Now()
	return t.judge(threadTimes())
}

// judge takes the time that the thread has run, and has waited for a core.
func (t *Thread) judge(ran, waited time.Duration) (isStarved bool) {
	wanted := ran - t.ran + waited - t.waited
	if wanted < window {
		return false
	}
	share := float64(ran-t.ran) / float64(wanted)
	t.ran, t.waited = ran, waited
	if !t.low && share > uncontested {
		t.lower()
	}
	return t.low && share < starved
}

// A Mark is a thread that [Computing] has marked. The zero value is none.
type Mark int
