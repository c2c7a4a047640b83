package http1

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
)

// A Stream is a response's body that is written as it is made.
type Stream struct {
	// Body is used on the connection's goroutine. If WriteTo fails, the connection is cut, so that the client
	// cannot take a part for the whole. It is not called for a HEAD request.
	Body interface {
		io.WriterTo
		Close()
	}
	Length  int64 // negative if it is unknown
	Endless bool  // it ends only at shutdown, which does not wait long for the client to read that end
}

// A streamBody is a stream as fasthttp is given it.
type streamBody struct {
	exchange *Exchange
	Stream
}

func (b *streamBody) SupportsBodyWriteTo() bool { return true }

func (b *streamBody) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

// WriteTo frames chunks itself, in one write each where fasthttp would take three. fasthttp has
// flushed the headers, and adds the final chunk unless this fails.
func (b *streamBody) WriteTo(w io.Writer) (int64, error) {
	if b.Length < 0 {
		w = chunkWriter{b.exchange.conn}
	}
	return b.Body.WriteTo(w)
}

// CloseWithError comes before fasthttp looks at the request's body again.
func (b *streamBody) CloseWithError(error) error {
	b.Body.Close()
	b.exchange.recallBody()
	return nil
}

// sendUntilClose serves HTTP/1.0, which is what nginx speaks to its upstreams by default. It has no
// chunks: the body ends with the connection, and a failure resets that.
func (b *streamBody) sendUntilClose() {
	x := b.exchange
	c, out := x.conn, &x.fast.Response
	defer c.socket.mute()
	defer b.CloseWithError(nil) //nolint:errcheck // it never fails
	out.Header.SetContentLength(-2)
	if c.socket.unsent {
		return // an earlier answer is stuck in fasthttp's buffer; the client will ask for both again
	}
	setLinger(c.socket.Conn, 0) // beforehand, since shutdown may cut it, or the process die
	_, err := c.Write(out.Header.Header())
	if err == nil && x.Head.Method() != http.MethodHead {
		_, err = b.Body.WriteTo(c)
	}
	if err != nil {
		c.socket.cut()
		return
	}
	setLinger(c.socket.Conn, -1)
	c.stopSending()
	if x.recallBody(); x.unread { // conn.Close does not wait on a muted socket
		c.discardRest()
	}
}

const largestPooledFrame = 1 << 20

var frames = sync.Pool{New: func() any { return new([]byte) }}

type chunkWriter struct{ to io.Writer }

func (w chunkWriter) Write(chunk []byte) (int, error) {
	frame := frames.Get().(*[]byte)
	*frame = append(strconv.AppendInt((*frame)[:0], int64(len(chunk)), 16), "\r\n"...)
	*frame = append(append(*frame, chunk...), "\r\n"...)
	_, err := w.to.Write(*frame)
	if cap(*frame) <= largestPooledFrame {
		frames.Put(frame)
	}
	if err != nil {
		return 0, err
	}
	return len(chunk), nil
}
