package workers

import (
	"context"
	"fmt"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

// WithMaxWait returns a context whose jobs fail at once with [ErrOverloaded] if the oldest job in
// their queue has already waited longer than d. That lasts until c ends, so work that is detached
// and outlives it is not refused. Any goroutine may call it.
func WithMaxWait(c loop.Context, d time.Duration) loop.Context { return &impatient{c, d} }

type impatient struct {
	loop.Context
	most time.Duration
}

type impatientKey struct{}

func (c *impatient) Value(key any) any {
	if key == (impatientKey{}) && c.Err() == nil {
		return c
	}
	return c.Context.Value(key)
}

// refuseIfLate returns an error if a job of ctx should not join a queue that is lag behind.
func refuseIfLate(ctx context.Context, lag time.Duration) error {
	if lag == 0 {
		return nil
	}
	if c, ok := ctx.Value(impatientKey{}).(*impatient); ok && lag > c.most {
		return fmt.Errorf("workers: the queue is %v behind: %w", lag.Round(time.Millisecond), ErrOverloaded)
	}
	return nil
}
