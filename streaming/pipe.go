package streaming

import (
	"context"
	"sync"
	"time"

	"github.com/oneloop-go/oneloop/workers"
)

const (
	// linger is how long a row waits for others to share its chunk.
	linger = 10 * time.Millisecond
	// maxBatchBytes ends a batch of large rows early.
	maxBatchBytes = 1 << 20
)

// A pipe gathers what one goroutine adds into chunks that another takes. While the reader works
// on one chunk, the producer fills the next, and then waits.
type pipe[E any] struct {
	capacity           int
	readable, writable chan struct{} // wake the reader and the producer

	// The producer owns these.
	length int // of filling, when it last looked
	bytes  int // the memory of the rows in it

	mu       sync.Mutex
	filling  []E
	idle     bool // the reader waits, and has left spare
	spare    []E
	handed   []E  // a full chunk that the producer has swapped for spare
	blocked  bool // the producer waits for filling to be taken
	finished bool
	err      error
}

func newPipe[E any](capacity int) *pipe[E] {
	return &pipe[E]{capacity: capacity, readable: make(chan struct{}, 1), writable: make(chan struct{}, 1)}
}

// signal wakes the receiver of c, which has a buffer of one, and never blocks.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// add never waits, so it may run on the loop. What is added in one call stays in one chunk.
func (p *pipe[E]) add(items ...E) {
	p.mu.Lock()
	first := len(p.filling) == 0
	p.filling = append(p.filling, items...)
	p.length = len(p.filling)
	p.mu.Unlock()
	if first {
		p.bytes = 0
		signal(p.readable)
	}
}

// full adds size to the chunk's memory, and reports whether the producer should call drain.
func (p *pipe[E]) full(size int) bool {
	p.bytes += size
	return p.length >= p.capacity || p.bytes >= maxBatchBytes
}

// drain passes a full chunk to the reader. If that is busy, it gives back its share of the CPU budget and waits.
func (p *pipe[E]) drain(ctx context.Context) error {
	if !p.full(0) {
		return context.Cause(ctx)
	}
	p.length, p.bytes = 0, 0
	p.mu.Lock()
	if p.idle && len(p.filling) > 0 {
		p.handed, p.filling, p.spare, p.idle = p.filling, p.spare[:0], nil, false
	}
	blocked := len(p.filling) > 0
	p.blocked = blocked
	p.mu.Unlock()
	if signal(p.readable); blocked {
		workers.Rest(ctx)
		select {
		case <-p.writable:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (p *pipe[E]) finish(err error) {
	p.mu.Lock()
	p.finished, p.err = true, err
	p.mu.Unlock()
	signal(p.readable)
}

// rest returns at once whatever has not been taken, and the producer's error so far.
func (p *pipe[E]) rest() ([]E, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	chunk := append(p.handed, p.filling...)
	p.handed, p.filling = nil, nil
	return chunk, p.err
}

// take waits for a chunk, and leaves spare to be filled next. After the last one it returns an
// empty chunk, with the producer's error.
func (p *pipe[E]) take(ctx context.Context, spare []E) ([]E, error) {
	var overdue <-chan time.Time
	for timedOut := false; ctx.Err() == nil; {
		p.mu.Lock()
		if chunk := p.handed; chunk != nil {
			p.handed = nil
			p.mu.Unlock()
			return chunk, nil
		}
		chunk, finished, err := p.filling, p.finished, p.err
		ready := len(chunk) > 0 && (p.blocked || finished || timedOut)
		if ready {
			if p.blocked {
				signal(p.writable)
			}
			p.filling, p.blocked = spare[:0], false
		}
		p.idle, p.spare = !ready, spare
		p.mu.Unlock()
		switch {
		case ready:
			return chunk, nil
		case finished:
			return nil, err
		case len(chunk) > 0 && overdue == nil:
			overdue = time.After(linger)
		}
		select {
		case <-p.readable:
		case <-overdue:
			timedOut = true
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}
