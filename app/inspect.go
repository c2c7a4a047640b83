package app

import (
	"cmp"

	"github.com/oneloop-go/oneloop/streaming"
)

// A Response is what a handler has answered so far, as its middleware sees it.
type Response struct {
	Status      int // zero if it has set none
	ContentType string
	Body        []byte            // the caller's to keep, but not to change
	Stream      *streaming.Stream // in place of Body; only its fields and its Gzip are for middleware
}

// Response returns the answer so far. It belongs to the handler and its middleware, as the methods
// that set it do. If the handler has returned an error, that is about to replace the answer.
func (c *Ctx) Response() Response {
	res := &c.req.conn.res
	if !c.req.writable("Response") || res.failure != nil { // an error that the handler dropped is still the answer
		return Response{}
	}
	seen := Response{Status: res.status, ContentType: cmp.Or(res.header("Content-Type"), res.contentType), Stream: res.stream}
	if res.body != nil && res.stream == nil {
		seen.Body, res.lent = *res.body, true
	}
	return seen
}

// ResponseStatus returns the status of [Ctx.Response] alone, which leaves the body's buffer free to
// be reused.
func (c *Ctx) ResponseStatus() int {
	if !c.req.writable("ResponseStatus") || c.req.conn.res.failure != nil {
		return 0
	}
	return c.req.conn.res.status
}

// ResponseHeader returns the first value of a response header, or "". See [Ctx.Response].
func (c *Ctx) ResponseHeader(name string) string {
	if !c.req.writable("ResponseHeader") {
		return ""
	}
	return c.req.conn.res.header(name)
}

// SetStatus changes the status of the answer that has been set, and keeps its body. Before or
// after [Ctx.Stream], it gives a stream a status other than 200.
func (c *Ctx) SetStatus(status int) {
	if c.req.writable("SetStatus") {
		c.req.conn.res.status = final(status)
	}
}
