package app

import (
	"bytes"
	"errors"
	"net/http"
)

var errNoRoom = errors.New("responses that wait to be sent have filled MaxUnsent")

// reserve makes the response's share of [Config.MaxUnsent] enough for a body of size bytes. If there is no
// room, the refusal becomes the answer.
func (r *request) reserve(size int) error {
	if size <= freeBody || int64(size) <= r.conn.res.reserved {
		return nil
	}
	if !r.takeUnsent(int64(size), r.conn.res.reserved) {
		return r.refuseBody()
	}
	r.conn.res.reserved = int64(size)
	return nil
}

// takeUnsent raises a share from mine to size. Any goroutine may call it.
//
// Downloads leave room for ordinary pages, and both leave room for the answers to writes, which
// cannot be asked for again.
func (r *request) takeUnsent(size, mine int64) bool {
	const largestPage = 1 << 20
	unsent := &r.route.group.app.unsent
	limit := unsent.limit
	switch {
	case !r.onlyReads():
	case size > largestPage:
		limit -= limit / 4
	default:
		limit -= limit / 8
	}
	return unsent.takeBytes(limit, size-mine, mine)
}

func (r *request) onlyReads() bool {
	method := r.head.Method()
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions || method == "QUERY"
}

// refuseBody replaces the answer with the error for a body that has no room. A 503 says that a
// request may be repeated, so one that may have changed something gets 507, and a log line.
func (r *request) refuseBody() error {
	r.conn.res.dropStream()
	r.conn.res.dropBody()
	if r.conn.res.failure = ErrOverloaded; !r.onlyReads() {
		r.conn.res.failure = &Error{
			Status: http.StatusInsufficientStorage,
			Detail: "the request was handled, but the server had no room for its response; check its effect before sending it again",
			Err:    errNoRoom,
		}
	}
	return r.conn.res.failure
}

// finishBody returns the body to send, and makes its share of the budget the memory that it really keeps. A
// recycled buffer can be far larger than the body, and a slow client must not keep the rest.
func (res *response) finishBody() (body []byte) {
	if res.body != nil {
		body = *res.body
	}
	keeps := 0
	switch {
	case cap(body) <= freeBody:
	case len(body) <= freeBody:
		res.small = append(res.small[:0], body...)
		body = res.small
		res.dropBody()
	case cap(body) > 2*len(body):
		body = bytes.Clone(body)
		res.dropBody()
		fallthrough
	default:
		keeps = cap(body)
	}
	res.setReserved(int64(keeps))
	return body
}

// setReserved changes the response's share without asking whether there is room.
func (res *response) setReserved(n int64) {
	if n != res.reserved {
		res.budget.give(res.reserved - n)
		res.reserved = n
	}
}
