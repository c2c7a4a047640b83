package handlers

import (
	"context"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

const (
	// lightBody is the most that a connection's goroutine works on by itself.
	lightBody = 32 << 10
	// computeWait is how long an answer that is ready waits to be improved.
	computeWait = 250 * time.Millisecond
)

// compute runs work on a response's body: never on the loop and, if the body is big, on the
// CPU pool. It reports whether work ran. If there was no room, the answer
// should go out as it is, since its handler has already succeeded.
func compute[T any](c *app.Ctx, body []byte, work func([]byte) T) (result T, ok bool) {
	if !c.App().Loop().Held() && len(body) <= lightBody {
		return work(body), true
	}
	limited, cancel := loop.WithTimeout(c, computeWait)
	defer cancel()
	result, err := workers.Compute(limited, func(context.Context) (T, error) { return work(body), nil })
	return result, err == nil
}
