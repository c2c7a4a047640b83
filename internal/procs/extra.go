package procs

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// extraProcs are the Ps that servers in this process have reserved. They are added only while heavy
// work runs. Otherwise each goroutine that wakes would wake a thread too, which costs a server
// that mostly waits a quarter of its rate.
var extraProcs extra

type extra struct {
	busy    atomic.Int64 // pieces of heavy work under way
	recent  atomic.Bool  // one has ended since the last check
	lowered atomic.Bool

	mu              sync.Mutex
	reserved, added int
	check           *time.Timer
}

// checkInterval is how long heavy work must have been absent before the Ps go.
const checkInterval = 400 * time.Millisecond

// BeginWork precedes heavy work, and [EndWork] follows it. After a quiet spell it waits until the reserved
// Ps are back, which can take as long as a garbage collection, so never call it on the loop.
func BeginWork() {
	e := &extraProcs
	if e.busy.Add(1); e.lowered.Load() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.raise()
	}
}

// EndWork never waits. Any goroutine may call it.
func EndWork() {
	extraProcs.recent.Store(true)
	extraProcs.busy.Add(-1)
}

// raise needs e.mu.
func (e *extra) raise() {
	e.setAdded(e.reserved)
	e.lowered.Store(false)
	if e.check != nil {
		e.check.Stop()
	}
	if e.reserved > 0 {
		e.check = time.AfterFunc(checkInterval, e.lowerIfQuiet)
	}
}

func (e *extra) lowerIfQuiet() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lowered.Store(e.reserved > 0) // first, so that work that begins now is either seen here or sees this
	if e.busy.Load() > 0 || e.recent.Swap(false) {
		e.raise()
	} else {
		e.setAdded(0)
	}
}

func (e *extra) setAdded(n int) {
	if n != e.added {
		runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0)-e.added+n, 1))
		e.added = n
	}
}
