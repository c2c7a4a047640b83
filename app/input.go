package app

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
)

// StreamBody leaves a route's body unread until its handler asks for [Ctx.Input], so middleware
// can refuse an upload before it is received. The limit replaces [Config.MaxBody], and applies
// again after decompression. [Bind], [Ctx.Form] and [Ctx.Body] do not work on such a route.
func StreamBody(limit Size) RouteOption {
	mustBePositive("StreamBody", int64(limit))
	return func(r *route) { r.maxBody, r.streamsBody = limit, true }
}

var (
	errStreamedBody = errors.New("app: the route streams its body, so read it with Ctx.Input")
	errReadTwice    = errors.New("app: a streamed body can be read only once")
)

// Input returns the request's body, decompressed if it was sent with gzip. On a [StreamBody] route
// it is read as it arrives, once, and only until the response has been sent. A body that is cut
// short, too large or too slow fails with an [*Error].
func (c *Ctx) Input() streaming.Input {
	r := c.req
	return streaming.NewInput(func(loop.Context) (streaming.Content, error) {
		content := streaming.Content{Type: r.header("Content-Type"), Limit: int64(r.route.maxBody), FromClient: true, Reserve: r.reserveDecoded}
		switch {
		case r.refusal != nil:
			return content, r.refusal
		case r.input == nil:
			content.ReadCloser = io.NopCloser(bytes.NewReader(r.body))
		case r.input.opened.Swap(true):
			return content, errReadTwice
		default:
			content.ReadCloser = io.NopCloser(r.input)
		}
		return content, nil
	})
}

// An input lends the connection's reading side to a source's goroutine, until it is recalled.
type input struct {
	opened, finished atomic.Bool

	mu   sync.Mutex // held during a read
	from io.Reader  // nil once recalled
}

// lendBody is what a StreamBody route has in place of readBody.
func (r *request) lendBody() error {
	from, _, err := r.openBody()
	if err != nil {
		return err
	}
	if !r.conn.countStream() {
		return ErrOverloaded
	}
	r.conn.socket.requirePace()
	r.conn.track()
	r.input = &input{from: from}
	return nil
}

func (in *input) Read(p []byte) (int, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.from == nil {
		return 0, Errorf(http.StatusBadRequest, "the request ended before its body had been read")
	}
	n, err := in.from.Read(p)
	if err != nil {
		in.finished.Store(true)
	}
	return n, err
}

// inUse reports whether a source may still want to read, or to begin. It is false for a nil input.
func (in *input) inUse() bool { return in != nil && !in.finished.Load() }

// recallInput returns once nothing but the connection's goroutine reads the socket.
func (c *conn) recallInput() {
	if c.request == nil || c.request.input == nil {
		return
	}
	in := c.request.input
	if !in.mu.TryLock() {
		c.socket.interruptReads(true)
		in.mu.Lock()
		c.socket.interruptReads(false)
		c.linger = c.linger || c.unread
	}
	in.from = nil
	in.mu.Unlock()
}
