package streaming

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

// A flow is one reading of a source, as its goroutine sees it. It ends when the reader leaves.
type flow struct {
	loop.Context
	out  pipeWriter
	rows int // since the last turn
}

// A pipeWriter is the producer's end of a pipe of any type.
type pipeWriter interface {
	full(size int) bool
	drain(context.Context) error
	finish(error)
}

// rowsPerTurn bounds a turn whose rows are tiny, or all filtered out.
const rowsPerTurn = 1024

// pace follows each row. It waits while the reader is behind or other streams are due a turn, and
// fails once the flow has ended. Size is roughly the memory that the row holds, or zero if unknown.
func (f *flow) pace(size int) error {
	if f.rows++; !f.out.full(size) && f.rows < rowsPerTurn {
		return f.failure()
	}
	f.rows = 0
	if err := f.out.drain(f); err != nil {
		return err
	}
	_ = workers.Pace(f) // fails only as the flow does
	return f.failure()
}

func (f *flow) failure() error {
	if f.Err() == nil {
		return nil
	}
	return context.Cause(f)
}

// start runs produce on a goroutine of its own until it returns, c ends or stop is called. It
// then finishes out. Any goroutine may call it.
func start(c loop.Context, out pipeWriter, produce func(*flow) error) (stop func()) {
	c, stop = loop.WithCancel(c)
	all := streamsOf(c)
	if !all.join() {
		out.finish(loop.ErrClosed)
		return stop
	}
	shared, done := workers.WithShare(c, "stream")
	f := &flow{Context: shared, out: out}
	go func() {
		var err error
		returned := false
		defer func() {
			if !returned {
				err = loop.Panicked(c, recover())
			}
			done()
			out.finish(err)
			all.running.Done()
		}()
		err = produce(f)
		switch {
		case f.Err() != nil && (err == nil || errors.Is(err, f.Err())):
			err = f.failure() // a source that merely stopped when it was told to is not complete
		case errors.Is(err, io.EOF):
			err = fmt.Errorf("streaming: the source failed: %w", err) // bare, it could pass for the end
		}
		returned = true
	}()
	return stop
}

// wait calls block, which must return once its context ends. On the loop it does so on another
// goroutine, and awaits that. Block must report its own [runtime.Goexit].
func wait[T any](c loop.Context, block func(context.Context) (T, error)) (T, error) {
	if !loop.Of(c).Held() {
		return block(c)
	}
	promise, ctx, settle := loop.Offload[T](c)
	go func() {
		var value T
		var err error = &loop.PanicError{} // unless block returns
		defer func() { settle(value, err) }()
		value, err = block(ctx)
	}()
	return promise.Await(c)
}

// streams is what a loop's streams share.
type streams struct {
	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

type streamsKey struct{}

func streamsOf(c loop.Context) *streams {
	l := loop.Of(c)
	workers.Of(l) // first, so that the pools close after the streams that use them
	return loop.Resource(l, streamsKey{}, func() *streams { return new(streams) })
}

func (s *streams) join() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.running.Add(1)
	}
	return !s.closed
}

// Close waits for the sources, which the loop has cancelled, to release what they hold.
func (s *streams) Close(ctx context.Context) error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	ended := make(chan struct{})
	go func() {
		s.running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("streaming: a source has ignored its cancellation: %w", ctx.Err())
	}
}
