package inspector

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

// A board follows a loop's trace, and so knows where everything is. It holds only unfinished work,
// and at most one recording.
type board struct {
	mu        sync.Mutex
	spots     map[uint64]*spot // by the work's serial
	moves     uint64
	recording *recording
}

// A spot is the last move of some work. It never changes.
type spot struct {
	loop.Move
	order uint64
}

func newBoard() *board { return &board{spots: map[uint64]*spot{}} }

// follow is what [loop.Loop.Trace] calls.
func (b *board) follow(m loop.Move) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.moves++; m.To == loop.PlaceDone {
		delete(b.spots, m.Work.Serial)
	} else {
		b.spots[m.Work.Serial] = &spot{m, b.moves}
	}
	if b.recording != nil {
		b.recording.add(step{Move: m})
	}
}

// current returns all unfinished work, in the order in which it came to its place.
func (b *board) current() []*spot {
	b.mu.Lock()
	spots := slices.Collect(maps.Values(b.spots))
	b.mu.Unlock()
	slices.SortFunc(spots, byArrival)
	return spots
}

func byArrival(a, b *spot) int { return cmp.Compare(a.order, b.order) }

// record starts a recording from how things stand, unless there is one.
func (b *board) record(limit time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.recording != nil {
		return
	}
	r := &recording{began: time.Now(), limit: limit}
	for _, s := range slices.SortedFunc(maps.Values(b.spots), byArrival) {
		r.add(step{Move: s.Move})
	}
	r.opening = len(r.steps)
	b.recording = r
}

// print adds some of the program's output to the recording.
func (b *board) print(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.recording != nil {
		b.recording.add(step{Move: loop.Move{At: time.Now()}, output: text})
	}
}

// progress returns nil if there is no recording.
func (b *board) progress() *progress {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.recording
	if r == nil {
		return nil
	}
	r.expire(time.Now())
	return &progress{Steps: len(r.steps) - r.opening, Full: r.cut != ""}
}

// peek returns the recording as if it ended now, and lets it go on.
func (b *board) peek() *recording {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.recording.expire(time.Now())
	r := *b.recording // steps are only ever appended
	r.end(time.Now(), "")
	return &r
}

// finish ends the recording and hands it over, or returns nil.
func (b *board) finish() *recording {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.recording
	if b.recording = nil; r != nil {
		r.expire(time.Now())
		r.end(time.Now(), "")
	}
	return r
}
