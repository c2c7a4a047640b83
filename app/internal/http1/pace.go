package http1

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"
)

// A client that falls paceGrace behind fairPace is overdue. That costs it nothing until
// another client needs the memory or the descriptor that it holds, and then it is evicted.
const (
	fairPace  = 32 << 10 // bytes a second
	paceGrace = 5 * time.Second
	// idleGrace takes the place of paceGrace for a connection that has no request in flight.
	idleGrace = 100 * time.Millisecond
)

var errEvicted = fmt.Errorf("app: the client was reading slowly while the server was full (%w)", os.ErrDeadlineExceeded)

var epoch = time.Now()

// ticks gives a time as a number that can be kept in an atomic.
func ticks(t time.Time) time.Duration { return t.Sub(epoch) }

// A pace follows how a client keeps up in one direction. Only time spent waiting for the
// client counts against it.
type pace struct {
	behind time.Duration // up to paceGrace; belongs to the goroutine that waits
	due    atomic.Int64  // during a wait, the ticks at which the client is overdue; else zero
}

// begin starts a wait for the next bytes of a body.
func (p *pace) begin(now time.Time) { p.beginUntil(now.Add(paceGrace - p.behind)) }

func (p *pace) beginUntil(due time.Time) { p.due.Store(int64(ticks(due)) | 1) }

// end finishes a wait that moved n bytes, and reports whether it was evicted. A burst makes
// up for the past, but earns nothing for the future.
func (p *pace) end(waited time.Duration, n int) (evicted bool) {
	p.behind = min(max(p.behind+waited-time.Duration(n)*(time.Second/fairPace), 0), paceGrace)
	return p.due.Swap(0) == 0
}

// lateness returns how long the present wait has been overdue, and false if it is not.
func (p *pace) lateness(now time.Duration) (time.Duration, bool) {
	due := time.Duration(p.due.Load())
	return now - due, due != 0 && due <= now
}

// claim marks the present wait as evicted, if it is overdue.
func (p *pace) claim(now time.Duration) bool {
	due := p.due.Load()
	return due != 0 && time.Duration(due) <= now && p.due.CompareAndSwap(due, 0)
}

// overdue reports whether s is waiting for a client that is too slow. Any goroutine may call it.
func (s *socket) overdue(now time.Duration) bool {
	_, reading := s.reads.lateness(now)
	_, writing := s.writes.lateness(now)
	return reading || writing
}

// evict fails the overdue read or write, and reports whether there was one. Any goroutine may
// call it, even on the loop: moving a deadline is no system call.
func (s *socket) evict(now time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	reading, writing := s.reads.claim(now), s.writes.claim(now)
	if reading {
		s.setReadDeadline(longAgo)
	}
	if writing {
		_ = s.Conn.SetWriteDeadline(longAgo) // fails only on a closed socket
	}
	return reading || writing
}
