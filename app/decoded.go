package app

import (
	"errors"
	"math"

	"github.com/oneloop-go/oneloop/internal/jsonx"
)

// reserveDecoded counts n bytes of decoded body against [Config.MaxBuffered], until release is called.
// Any goroutine may call it.
func (r *request) reserveDecoded(n int64) (release func(), err error) {
	if n, err = r.takeDecoded(n); err != nil {
		return nil, err
	}
	return func() { r.route.group.app.buffered.give(n) }, nil
}

// takeDecoded takes room for n decoded bytes, and returns how much it took.
//
// A request counts for at most half of the room that its body leaves. So a value that is larger
// than the budget still gets in beside small requests, though never beside another of its size.
func (r *request) takeDecoded(n int64) (int64, error) {
	budget, mine := &r.route.group.app.buffered, int64(cap(r.body))
	n = min(n, max(budget.limit-mine, 0)/2)
	if !budget.take(n, mine) {
		return 0, ErrOverloaded
	}
	return n, nil
}

// freeDecoded gives back what [Payload.Reserve] has taken, and makes later calls keep nothing.
func (r *request) freeDecoded() {
	if r.content == noContent {
		return
	}
	if n := r.decoded.Swap(math.MinInt64); n > 0 {
		r.route.group.app.buffered.give(n)
	}
}

// Reserve counts the memory that the body takes once it is parsed against [Config.MaxBuffered],
// until the request and its background work have ended. It fails with [ErrOverloaded].
// Up to 64 KiB is not counted.
func (p Payload) Reserve(bytes int64) error {
	if bytes <= jsonx.Light {
		return nil
	}
	taken, err := p.req.takeDecoded(bytes)
	if p.req.content == noContent || p.req.decoded.Add(taken) < 0 {
		p.req.route.group.app.buffered.give(taken)
	}
	return err
}

// jsonFault gives a fault in a JSON body its status.
func jsonFault(err error) error {
	if fault, ok := errors.AsType[*jsonx.DecodeError](err); ok {
		return &Error{Status: fault.Status(), Detail: fault.Error(), Err: fault}
	}
	return err
}
