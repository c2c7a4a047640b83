package sqldb

import (
	"context"
	"math"
	"sync"

	"golang.org/x/sync/semaphore"
)

// A Limit is a semaphore whose size may change, as a database's limit on connections may. The zero
// value works, from any goroutine.
type Limit struct {
	mu     sync.Mutex
	slots  *semaphore.Weighted // all but size of them are held back
	size   int
	wanted int // below size until enough slots have been released
}

// Acquire sets the number of slots, and waits in order of arrival for one of them.
func (l *Limit) Acquire(ctx context.Context, size int) error {
	l.resize(size)
	return l.slots.Acquire(ctx, 1)
}

// Release frees a slot, or retires it if the limit has been lowered.
func (l *Limit) Release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.size > l.wanted {
		l.size--
		return
	}
	l.slots.Release(1)
}

func (l *Limit) resize(size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.slots == nil {
		l.slots = semaphore.NewWeighted(math.MaxInt32)
		l.slots.TryAcquire(math.MaxInt32)
	}
	if l.wanted = min(size, math.MaxInt32); l.wanted > l.size {
		l.slots.Release(int64(l.wanted - l.size))
		l.size = l.wanted
	}
	for step := l.size - l.wanted; step > 0; step = min(step, l.size-l.wanted) { // takes back the free slots
		if l.slots.TryAcquire(int64(step)) {
			l.size -= step
		} else {
			step /= 2
		}
	}
}
