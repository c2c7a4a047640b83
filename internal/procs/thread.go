package procs

import "time"

// A Thread is a worker's own thread, which the kernel schedules behind the loop for as long as that
// costs the worker little. Beside a busy neighbour a low priority would leave it a tenth of a core
// and gain the loop nothing, so there it competes as an equal. A nil Thread is an ordinary goroutine.
type Thread struct {
	low       bool
	wall, cpu time.Duration // of the jobs since the last judgement
}

const (
	// window is how much work a judgement rests on.
	window = 200 * time.Millisecond
	// A low thread that ran for less of it than starved moves to an ordinary one, and an ordinary one
	// that ran for more than uncontested is lowered again.
	starved, uncontested = 0.3, 0.75
)

// Do runs job, and reports whether the worker should go on with t. If not, it should return and be
// started again by [GoOnThread] at ordinary priority, since a process may not raise one.
func (t *Thread) Do(job func()) (stay bool) {
	if t == nil {
		job()
		return true
	}
	began, used := time.Now(), threadTime()
	job()
	return t.judge(time.Since(began), threadTime()-used)
}

func (t *Thread) judge(wall, cpu time.Duration) (stay bool) {
	if t.wall, t.cpu = t.wall+wall, t.cpu+cpu; t.wall < window {
		return true
	}
	share := float64(t.cpu) / float64(t.wall)
	t.wall, t.cpu = 0, 0
	if !t.low && share > uncontested {
		t.lower()
	}
	return !t.low || share >= starved
}
