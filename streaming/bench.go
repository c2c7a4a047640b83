package streaming

import (
	"context"
	"time"
)

// A bench has a seat for each CPU worker, and busy streams take turns on it. Without it, a few
// fast streams would occupy every scheduler P, and the network poller would wait for a preemption.
// They cannot simply be jobs, because a source may block at any time while it holds a cursor.
type bench chan struct{}

// lease is how long a seat is kept for a stream that may be blocked.
const lease = 10 * time.Millisecond

// A seat is one goroutine's place on a bench. A stream asks for it only after it has filled a
// chunk, so one that trickles never does.
type seat struct {
	bench  bench
	expiry *time.Timer // running while the seat is taken
}

func (s *seat) take(ctx context.Context) error {
	select {
	case s.bench <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if s.expiry == nil {
		s.expiry = time.AfterFunc(lease, func() { <-s.bench })
	} else {
		s.expiry.Reset(lease)
	}
	return nil
}

// leave does nothing if the seat is not taken, or its lease has run out.
func (s *seat) leave() {
	if s.expiry != nil && s.expiry.Stop() {
		<-s.bench
	}
}
