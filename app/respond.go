package app

import (
	"net/http"
	"time"
)

// keptAliveUnread is the longest unread body that is skipped to keep its connection.
const keptAliveUnread = 64 << 10

// respond hands the response, or the problem that err stands for, to fasthttp, which
// writes it once the handler has returned.
func (r *request) respond(err error) {
	c, res := r.conn, r.res
	if err == nil {
		err = res.failure
	}
	if err != nil {
		r.fail(err)
	} else if res.status == 0 {
		res.status = http.StatusNoContent
	}
	r.sealed = true
	r.watch.answered()
	c.result = Result{Status: res.status, Err: err}

	if res.status == http.StatusNoContent || res.status == http.StatusNotModified {
		res.dropStream()
	}
	if res.stream != nil {
		res.describeStream()
	}

	out := &c.fast.Response
	out.SetStatusCode(res.status)
	out.Header.SetContentType(res.contentType)
	for _, h := range res.headers {
		out.Header.Add(h.name, h.value)
	}
	if res.body != nil && res.stream == nil {
		if r.method != http.MethodHead && res.status != http.StatusNoContent && res.status != http.StatusNotModified {
			c.result.Bytes = int64(len(*res.body))
		}
		res.handOver(out)
	} else {
		res.dropBody()
		res.setReserved(0)
	}
	if res.reserved > 0 || c.buffered > freeBody || c.streaming {
		c.socket.pacedWrites = true
		c.track()
	} else {
		c.dropHolds()
	}

	if res.stream != nil && r.input.inUse() {
		c.linger = true // the stream may be made of the body, whose end nobody can promise
	} else if c.recallInput(); c.unread {
		length := c.fast.Request.Header.ContentLength()
		c.linger = c.linger || length < 0 || length > keptAliveUnread || r.refusal != nil || c.fast.Request.MayContinue()
		c.socket.expectHead() // skipping it must not let a trickle keep the request's place
	}
	// At shutdown, a pipelining client may have sent requests that will never be read.
	if c.linger = c.linger || c.server.retiring.Load() || c.server.crowded.Load(); c.linger {
		out.SetConnectionClose()
	}
	if (len(res.onEnd) > 0 || res.stream != nil) && !c.linger {
		// Any deadline makes fasthttp flush this response, even if more requests wait
		// behind it, so the hooks do run after its last byte.
		_ = c.fast.SetWriteDeadline(time.Time{})
	}
	if res.stream != nil {
		c.sendStream()
		return
	}
	c.socket.unsent = len(r.res.onEnd) == 0 && !c.unread
}
