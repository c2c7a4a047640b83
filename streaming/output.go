package streaming

import (
	"context"
	"errors"
	"sync"

	"github.com/oneloop-go/oneloop/loop"
)

// chunkSize is the size past which a chunk is sent.
const chunkSize = 48 << 10

// An output is where a body's producer adds its bytes. As with rows, it calls pace after each add.
type output struct {
	*pipe[byte]

	// The producer may set these before its first add.
	contentType string
	length      int64

	lifetime context.Context
	cancel   context.CancelFunc
	chunk    []byte // the last one taken
	unsent   bool   // chunk is the first, which Open took
	ended    bool   // shutdown has taken the last chunk

	endMu sync.Mutex
	end   func(dst []byte, empty bool) []byte // an encoder's, until the producer or shutdown has used it
}

// errStopping ends an endless body.
var errStopping = errors.New("streaming: the server is shutting down")

// produced is the body of what produce adds to out, on a flow's goroutine.
func produced(contentType, extension string, produce func(f *flow, out *output) error) Body {
	open := func(c loop.Context, client Client, s *Stream) (err error) {
		out := &output{pipe: newPipe[byte](chunkSize), contentType: contentType, length: -1, unsent: true}
		stop := start(client.Lifetime, out, func(f *flow) error { return produce(f, out) })
		lifetime, cancel := context.WithCancelCause(client.Lifetime)
		out.lifetime, out.cancel = lifetime, func() { cancel(nil); stop() }

		first := c
		if s.Endless {
			var release context.CancelFunc
			first, release = loop.WithCancel(c)
			defer release()
			go func() {
				select {
				case <-client.Stopping:
					cancel(errStopping)
					release()
				case <-lifetime.Done():
				}
			}()
		}
		out.chunk, err = wait(first, func(ctx context.Context) ([]byte, error) { return out.take(ctx, nil) })
		if err != nil {
			if errors.Is(context.Cause(lifetime), errStopping) {
				err = loop.ErrClosed
			}
			out.stop()
			return err
		}
		s.chunks, s.ContentType, s.Length = out, out.contentType, out.length
		return nil
	}
	return Body{contentType: contentType, extension: extension, open: open}
}

func (o *output) next() (chunk []byte, err error) {
	if o.unsent {
		o.unsent = false
		return o.chunk, nil
	}
	if o.ended {
		return nil, nil
	}
	if o.chunk, err = o.take(o.lifetime, o.chunk); !errors.Is(err, errStopping) {
		return o.chunk, err
	}
	o.ended = true
	o.stop() // first, so that every row whose put has succeeded is in the rest
	o.endMu.Lock()
	defer o.endMu.Unlock()
	if chunk, err = o.rest(); err != nil && !errors.Is(err, context.Canceled) {
		return chunk, err
	}
	if o.end != nil {
		chunk, o.end = o.end(chunk, false), nil // Open has taken a row
	}
	return chunk, nil
}

// addEnd adds what follows the last row, unless shutdown has sent that.
func (o *output) addEnd(empty bool) {
	o.endMu.Lock()
	defer o.endMu.Unlock()
	if o.end != nil {
		o.add(o.end(nil, empty)...)
		o.end = nil
	}
}

func (o *output) stop() { o.cancel() }
