package http1

import (
	"bufio"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"
)

// A Header is one line of a response's head. The caller has checked that it is safe to send.
type Header struct{ Name, Value string }

// A Response is an answer apart from its body.
type Response struct {
	Status      int
	ContentType string
	Headers     []Header

	Flush   bool // write it out before Handler.End, even if pipelined requests are waiting
	Paced   bool // the client must keep pace, or it becomes [Client.Overdue]
	Refusal bool // what is unread of the request's body is not worth skipping to keep the connection
}

// keptAliveUnread is the longest unread body that is skipped to keep its connection.
const keptAliveUnread = 64 << 10

// Send answers with a whole body, which is written once Handler.Serve has returned. The body must not
// change until Handler.End.
func (x *Exchange) Send(res *Response, body []byte) {
	x.setHead(res)
	x.fast.Response.SetBodyRaw(body)
	x.skipBody(res)
	x.keepOrClose(res.Flush)
	x.conn.socket.unsent = !res.Flush && !x.unread
}

// SendStream answers with a body that is written as it is made. That may begin before SendStream returns.
func (x *Exchange) SendStream(res *Response, stream Stream) {
	c, out := x.conn, &x.fast.Response
	x.setHead(res)
	if x.loan.inUse() {
		c.linger = true // the stream may be made of the body, whose end nobody can promise
	} else {
		x.skipBody(res)
	}
	x.keepOrClose(true)
	c.endless.Store(stream.Endless)
	body := &streamBody{x, stream}
	switch {
	case stream.Length >= 0:
		out.SetBodyStream(body, int(stream.Length))
	case x.fast.Request.Header.IsHTTP11():
		out.SetBodyStream(body, -1)
		out.ImmediateHeaderFlush = true
	default:
		body.sendUntilClose()
	}
}

func (x *Exchange) setHead(res *Response) {
	x.answered = true
	x.conn.watch.answered()
	x.conn.socket.pacedWrites = x.conn.socket.pacedWrites || res.Paced
	out := &x.fast.Response.Header
	out.SetStatusCode(res.Status)
	out.SetContentType(res.ContentType)
	for _, h := range res.Headers {
		out.Add(h.Name, h.Value)
	}
}

// skipBody has what is unread of the request's body skipped if it is short, and otherwise the connection closed.
func (x *Exchange) skipBody(res *Response) {
	if x.recallBody(); x.unread {
		c, length := x.conn, x.BodyLength()
		c.linger = c.linger || length < 0 || length > keptAliveUnread || res.Refusal || x.fast.Request.MayContinue()
		c.socket.expectHead() // skipping it must not let a trickle keep the request's place
	}
}

// keepOrClose decides whether the connection outlasts this response.
func (x *Exchange) keepOrClose(flush bool) {
	c := x.conn
	// At shutdown, a pipelining client may have sent requests that will never be read.
	if c.linger = c.linger || c.server.retiring.Load() || c.server.crowded.Load(); c.linger {
		x.fast.Response.SetConnectionClose()
	} else if flush {
		_ = x.fast.SetWriteDeadline(time.Time{}) // any deadline makes fasthttp flush
	}
}

// writeDirectly writes the answer of an exchange that fasthttp is not serving.
func (x *Exchange) writeDirectly() {
	if !x.answered {
		return
	}
	out := &x.fast.Response
	out.SetConnectionClose()
	out.SkipBody = x.Head.Method() == http.MethodHead
	w := bufio.NewWriter(x.conn)
	if out.Write(w) == nil {
		w.Flush()
	}
}

// StartDateClock starts the goroutine that keeps the Date header current, which never ends. Otherwise the
// first response in the process starts it.
func StartDateClock() { new(fasthttp.ResponseHeader).Header() }
