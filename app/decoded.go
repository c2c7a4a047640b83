package app

import (
	"context"
	"errors"

	"github.com/oneloop-go/oneloop/internal/jsonx"
)

// reserveDecoded counts n bytes of decoded body against [Config.MaxBuffered], until release is called.
// Any goroutine may call it.
//
// A request counts for at most half of the room that its body leaves. So a value that is larger
// than the budget still gets in beside small requests, though never beside another of its size.
func (r *request) reserveDecoded(n int64) (release func(), err error) {
	budget, mine := &r.route.group.app.buffered, int64(cap(r.body))
	n = min(n, max(budget.limit-mine, 0)/2)
	if !budget.take(n, mine) {
		return nil, ErrOverloaded
	}
	return func() { budget.give(n) }, nil
}

// Reserve counts the memory that the body takes once it is parsed against [Config.MaxBuffered],
// until the request ends. It fails with [ErrOverloaded]. Up to 64 KiB is not counted.
func (p Payload) Reserve(bytes int64) error {
	if bytes <= jsonx.Light {
		return nil
	}
	release, err := p.req.reserveDecoded(bytes)
	if err == nil {
		context.AfterFunc(&p.req.ctx, release)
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
