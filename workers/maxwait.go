package workers

import (
	"context"
	"math"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

// WithMaxWait returns a context whose jobs fail at once with [ErrOverloaded] if the oldest job in
// their queue has already waited longer than d. That lasts until c ends, so work that is detached
// and outlives it is not refused. Any goroutine may call it.
func WithMaxWait(c loop.Context, d time.Duration) loop.Context { return &maxWaitContext{c, d} }

type maxWaitContext struct {
	loop.Context
	most time.Duration
}

type maxWaitKey struct{}

func (c *maxWaitContext) Value(key any) any {
	if key == (maxWaitKey{}) && c.Err() == nil {
		return c
	}
	return c.Context.Value(key)
}

// maxWait returns how far behind a queue may be for a job of ctx to join it.
func maxWait(ctx context.Context) time.Duration {
	if c, ok := ctx.Value(maxWaitKey{}).(*maxWaitContext); ok {
		return c.most
	}
	return math.MaxInt64
}
