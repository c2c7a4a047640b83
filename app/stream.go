package app

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
)

// Stream answers with a body that is made as it is sent: 200, unless [Ctx.SetStatus] says otherwise. It awaits the first chunk, so an
// early failure is an ordinary error. The rest follows once the middleware has returned, and a
// failure then cuts the connection, so that the client cannot take a part for the whole.
//
// A client's disconnect cancels the stream and the request, whatever its method, unless the route
// has CancelOnDisconnect(false). In an [OffLoop] route Stream blocks instead of awaiting.
func (c *Ctx) Stream(body streaming.Body) error {
	r := c.req
	if !r.writable("Stream") {
		return ErrEnded
	}
	err := r.openStream(c, body)
	if err != nil && r.writable("Stream") {
		r.res.failure = err
	}
	return err
}

func (r *request) openStream(c *Ctx, body streaming.Body) error {
	if !r.conn.countStream() {
		return ErrOverloaded
	}
	if r.route.disconnect != runOn {
		r.watch.meet(r, watchWanted)
	}
	stream, err := body.Open(c, streaming.Client{
		Lifetime:       streamContext{&r.ctx, c},
		Stopping:       c.App().stopping,
		Disconnect:     r.disconnect,
		Accept:         r.header("Accept"),
		AcceptEncoding: r.header("Accept-Encoding"),
		LastEventID:    r.header("Last-Event-ID"),
		Query:          r.rawQuery(),
	})
	if err != nil {
		return err
	}
	if !r.writable("Stream") {
		stream.Close()
		return ErrEnded
	}
	status := http.StatusOK
	if r.res.status != 0 && r.res.contentType == "" { // a status alone, and not an answer that is being replaced
		status = r.res.status
	}
	r.res.start(status, headerValue(stream.ContentType))
	r.res.stream = stream
	if stream.Events {
		r.conn.uncountStream()
	}
	return nil
}

// A streamContext lasts as long as its request, and has the values of the handler's context, which
// middleware may cancel as it returns.
type streamContext struct {
	loop.Context
	values *Ctx
}

func (s streamContext) Value(key any) any {
	if v := s.Context.Value(key); v != nil {
		return v
	}
	return s.values.Value(key)
}

// disconnect cuts the client off, unless its connection has moved on to another request.
func (r *request) disconnect() {
	if r.conn.cancellable.Load() == r {
		r.scope.Cancel(ErrClientGone)
		r.conn.socket.cut()
	}
}

// countStream admits the request as a stream, once.
func (x *exchange) countStream() bool {
	x.streaming = x.streaming || x.request.route.group.app.streams.take(1, 0)
	return x.streaming
}

func (x *exchange) uncountStream() {
	if x.streaming {
		x.streaming = false
		x.request.route.group.app.streams.give(1)
	}
}

// describeStream adds the headers that the stream brings, where the handler has set none.
func (res *response) describeStream() {
	s := res.stream
	offer := func(name, value string) {
		if res.header(name) == "" {
			res.addHeader(name, value)
		}
	}
	if res.header("Content-Encoding") != "" {
		s.ContentEncoding = "" // the handler's header describes the bytes as they are
	}
	offer("Content-Disposition", s.Disposition)
	res.addHeader("Content-Encoding", s.ContentEncoding)
	res.addHeader("Vary", s.Vary)
	if s.Events || s.Endless {
		offer("Cache-Control", "no-cache")
		offer("X-Accel-Buffering", "no") // nginx would hold events back
	}
}

// sendStream hands the response's stream to fasthttp.
func (c *conn) sendStream() {
	out, stream := &c.fast.Response, c.response.stream
	if c.admitted != nil { // from here on, it counts only as a stream or a subscriber
		c.admitted.give(1)
		c.admitted = nil
	}
	c.endless.Store(stream.Endless)
	body := &streamBody{conn: c, stream: stream}
	switch {
	case stream.Length >= 0:
		out.SetBodyStream(body, int(stream.Length))
	case c.fast.Request.Header.IsHTTP11():
		out.SetBodyStream(body, -1)
		out.ImmediateHeaderFlush = true
	default:
		body.sendUntilClose()
	}
}

// A streamBody is a stream as fasthttp is given it. It runs on the connection's goroutine.
type streamBody struct {
	conn   *conn
	stream *streaming.Stream
}

func (b *streamBody) SupportsBodyWriteTo() bool { return true }

func (b *streamBody) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

// WriteTo frames chunks itself, in one write each where fasthttp would take three. fasthttp has
// flushed the headers, and adds the final chunk unless this fails.
func (b *streamBody) WriteTo(w io.Writer) (int64, error) {
	if b.stream.Length < 0 {
		w = chunkWriter{b.conn}
	}
	return b.send(w)
}

func (b *streamBody) send(w io.Writer) (int64, error) {
	c := b.conn
	n, err := b.stream.WriteTo(w)
	if err == nil && n < b.stream.Length {
		err = io.ErrUnexpectedEOF
	}
	if c.result.Bytes, c.result.Err = n, err; err != nil && c.socket.writeErr == nil {
		c.request.logCut(err)
	}
	return n, err
}

// CloseWithError comes before fasthttp looks at the request's body again.
func (b *streamBody) CloseWithError(error) error {
	b.stream.Close()
	b.conn.recallInput()
	return nil
}

// sendUntilClose serves HTTP/1.0, which is what nginx speaks to its upstreams by default. It has no
// chunks: the body ends with the connection, and a failure resets that.
func (b *streamBody) sendUntilClose() {
	c, out := b.conn, &b.conn.fast.Response
	defer c.socket.mute()
	defer b.CloseWithError(nil) //nolint:errcheck // it never fails
	out.Header.SetContentLength(-2)
	if c.socket.unsent {
		return // an earlier answer is stuck in fasthttp's buffer; the client will ask for both again
	}
	setLinger(c.socket.Conn, 0) // beforehand, since shutdown may cut it, or the process die
	_, err := c.Write(out.Header.Header())
	if err == nil && c.request.method != http.MethodHead {
		_, err = b.send(c)
	}
	if err != nil {
		c.socket.cut()
		return
	}
	setLinger(c.socket.Conn, -1)
	c.stopSending()
	if c.recallInput(); c.unread { // conn.Close does not wait on a muted socket
		c.discardRest()
	}
}

// setLinger has closing reset a TCP connection if seconds is zero, and not if it is negative.
func setLinger(c net.Conn, seconds int) {
	switch c := c.(type) {
	case *tls.Conn:
		setLinger(c.NetConn(), seconds)
	case interface{ SetLinger(int) error }:
		_ = c.SetLinger(seconds) // fails only on a closed socket
	}
}

func (r *request) logCut(err error) {
	if _, logged := errors.AsType[*loop.PanicError](err); logged || r.abandoned(err) {
		return
	}
	line := r.ctx.Log().Error
	if _, worth := r.explain(err); !worth {
		line = r.ctx.Log().Info
	}
	line().Str("error", redact(err.Error())).Msg("stream failed, so its connection was cut")
}

var frames = sync.Pool{New: func() any { return new([]byte) }}

type chunkWriter struct{ to io.Writer }

func (w chunkWriter) Write(chunk []byte) (int, error) {
	frame := frames.Get().(*[]byte)
	*frame = append(strconv.AppendInt((*frame)[:0], int64(len(chunk)), 16), "\r\n"...)
	*frame = append(append(*frame, chunk...), "\r\n"...)
	_, err := w.to.Write(*frame)
	if cap(*frame) <= largestPooledBody {
		frames.Put(frame)
	}
	if err != nil {
		return 0, err
	}
	return len(chunk), nil
}
