package handlers

import (
	"context"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

const (
	// lightBody is the most that a connection's goroutine works on without taking a place.
	lightBody = 32 << 10
	// computePatience is how long an answer that is ready waits to be improved.
	computePatience = 250 * time.Millisecond
)

// compute runs work on a response's body: never on the loop and, if the body is big, no more at
// once than the CPU pool is wide. It reports whether work ran. If there was no room, the answer
// should go out as it is, since its handler has already succeeded.
func compute[T any](c *app.Ctx, body []byte, work func([]byte) T) (result T, ok bool) {
	l := c.App().Loop()
	if !l.Held() && len(body) <= lightBody {
		return work(body), true
	}
	patience, cancel := loop.WithTimeout(c, computePatience)
	defer cancel()
	if l.Held() {
		result, err := workers.CPU(patience, func(context.Context) (T, error) { return work(body), nil }).Await(patience)
		return result, err == nil
	}
	cpu := workers.Of(l).CPU
	room := loop.Resource(l, placesKey{}, func() places { return make(places, cpu.Stats().Workers) })
	select {
	case room <- struct{}{}:
		defer func() { <-room }()
		return work(body), true
	case <-patience.Done():
		return result, false
	}
}

// places bounds the work that one loop's connections do themselves. They cannot queue jobs, which
// needs a turn, and so would stop during a stall.
type places chan struct{}

type placesKey struct{}

func (places) Close(context.Context) error { return nil }
