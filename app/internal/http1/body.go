package http1

import (
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

// A BodyLimit bounds a request's body.
type BodyLimit struct {
	Size  int64
	Pause time.Duration // the longest wait for its next bytes
}

func hasBody(fast *fasthttp.RequestCtx) bool {
	const chunked = -1
	n := fast.Request.Header.ContentLength()
	return n > 0 || n == chunked
}

// HasBody reports whether the request has a body that has not been read to its end.
func (x *Exchange) HasBody() bool { return x.unread }

// BodyLength returns the body's declared length, which is negative if it is chunked.
func (x *Exchange) BodyLength() int64 { return int64(x.fast.Request.Header.ContentLength()) }

// BodyEncoding returns the body's Content-Encoding.
func (x *Exchange) BodyEncoding() string { return string(x.fast.Request.Header.ContentEncoding()) }

// OpenBody returns the body as it was sent, and from then on the client must keep pace. The reader fails
// with a [*Fault] or [ErrBodyTooLarge], and never passes a cut body off as a whole one. Call it at most
// once. For another goroutine to read, see [Exchange.Lend].
func (x *Exchange) OpenBody(limit BodyLimit) io.Reader {
	x.conn.socket.expectBody(limit.Pause)
	x.conn.socket.requirePace()
	x.body = body{exchange: x, from: x.fast.RequestBodyStream(), declared: x.BodyLength(), limit: limit.Size}
	return &x.body
}

// A body adds what fasthttp's body stream lacks: a limit, and an error if it ends before its declared length.
type body struct {
	exchange *Exchange
	from     io.Reader
	declared int64
	limit    int64
	read     int64
	err      error
}

func (b *body) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	c := b.exchange.conn
	n, err := b.from.Read(p)
	b.read += int64(n)
	switch {
	case b.read > b.limit:
		n, b.err = 0, ErrBodyTooLarge
	case err == nil:
	case err == io.EOF && b.read >= b.declared:
		b.err, b.exchange.unread = io.EOF, false
		c.watch.bodyRead()
	case c.socket.evicted:
		b.err = faultf(http.StatusRequestTimeout, "the body came too slowly while the server was full: only %d bytes arrived", b.read)
	case c.socket.timedOut:
		b.err = faultf(http.StatusRequestTimeout, "the body came too slowly: only %d bytes arrived", b.read)
	case b.declared >= 0:
		b.err = faultf(http.StatusBadRequest, "the body ended after %d of its %d bytes", b.read, b.declared)
	default:
		b.err = faultf(http.StatusBadRequest, "the chunked body is cut short or malformed after %d bytes", b.read)
	}
	return n, b.err
}

// A Loan is a request's body that any goroutine may read. It may be kept: once the exchange has been
// answered, or its streamed answer has ended, reads fail with a [*Fault].
type Loan struct {
	finished atomic.Bool

	mu   sync.Mutex // held during a read
	from io.Reader  // nil once recalled
}

// Lend lets other goroutines read from, which is the result of [Exchange.OpenBody] or a reader over it.
func (x *Exchange) Lend(from io.Reader) *Loan {
	x.loan = &Loan{from: from}
	return x.loan
}

func (l *Loan) Read(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.from == nil {
		return 0, faultf(http.StatusBadRequest, "the request ended before its body had been read")
	}
	n, err := l.from.Read(p)
	if err != nil {
		l.finished.Store(true)
	}
	return n, err
}

// inUse reports whether somebody may still want to read, or to begin. It is false for a nil loan.
func (l *Loan) inUse() bool { return l != nil && !l.finished.Load() }

// recallBody returns once nothing but the connection's goroutine reads the socket.
func (x *Exchange) recallBody() {
	l, c := x.loan, x.conn
	if l == nil {
		return
	}
	if !l.mu.TryLock() {
		c.socket.interruptReads(true)
		l.mu.Lock()
		c.socket.interruptReads(false)
		c.linger = c.linger || x.unread
	}
	l.from = nil
	l.mu.Unlock()
}
