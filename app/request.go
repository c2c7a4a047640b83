package app

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/petermattis/goid"

	"github.com/oneloop-go/oneloop/app/internal/http1"
	"github.com/oneloop-go/oneloop/loop"
)

// A request is what a Ctx may be kept for. It is never recycled, so each byte here is allocated for every
// request: what is needed only until the response has been sent belongs in [conn].
type request struct {
	ctx      Ctx
	scope    loop.Scope
	head     http1.Head
	route    *route
	conn     *conn // has moved on to other requests unless writable says otherwise
	values   atomic.Pointer[keyed]
	*content             // noContent for most
	serial   uint64      // its exchange's ID
	timing   loop.Timing // as of the handler's return
}

// content is a request's body, and what has come of it. The connection's goroutine sets it
// before the first turn.
type content struct {
	refusal error // takes the handler's place, so that middleware sees it
	body    []byte
	input   *input       // in place of body, if the route streams that
	parsed  any          // what route.prepare made of the request
	decoded atomic.Int64 // its values' share of App.buffered; negative once that is given back
}

// noContent is shared by the requests that need none of their own. It is never written.
var noContent = new(content)

func newRequest(c *conn, x *http1.Exchange, route *route, refusal error) (r *request) {
	if refusal != nil || x.HasBody() || route.prepare != nil {
		both := new(struct {
			request request
			content content
		})
		r = &both.request
		r.content = &both.content
		r.refusal = refusal
	} else {
		r = &request{content: noContent}
	}
	r.head, r.route, r.conn, r.serial = x.Head, route, c, x.ID
	r.ctx = Ctx{r.scope.Open(route.label, r), r}
	return r
}

// writable reports whether the caller may use the connection's response, and panics if it never
// could have.
func (r *request) writable(call string) bool {
	c := r.conn
	if goid.Get() == c.goroutine {
		return c.request == r && !c.sealed
	}
	if !c.app.loop.Held() {
		loop.MustHold(&r.ctx, "app: Ctx."+call)
	}
	return c.onLoop == r
}

// WatchCancel implements [loop.Origin].
func (r *request) WatchCancel() {
	r.conn.client.Watch(r.serial, r, r.route.disconnect.cancels(r.head.Method()))
}

// HungUp implements [http1.Listener].
func (r *request) HungUp(answered bool) {
	if answered {
		r.scope.End(ErrClientGone) // it may have left with its whole answer, so background work is spared
	} else {
		r.scope.Cancel(ErrClientGone)
	}
}

// Aborted implements [http1.Listener].
func (r *request) Aborted() { r.scope.Cancel(loop.ErrClosed) }

// abandoned reports whether err is only the echo of the client's departure.
func (r *request) abandoned(err error) bool {
	return errors.Is(err, ErrClientGone) ||
		errors.Is(err, context.Canceled) && errors.Is(context.Cause(&r.ctx), ErrClientGone)
}
