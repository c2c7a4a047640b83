package handlers

import (
	"cmp"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/workers"
)

// ShedOptions says how far behind an app may fall. The zero value works.
type ShedOptions struct {
	// LoopDelay is how far behind the loop may be. Zero means 200 ms.
	LoopDelay time.Duration
	// QueueWait is how long the oldest job in a pool's or a database's queue may have waited. Zero
	// means 250 ms.
	QueueWait time.Duration
}

// Shed answers 503, with Retry-After, to requests that would only join a long queue. While the loop
// is behind, it refuses all that need a turn on it. While a pool or a database is, a request's
// job for it fails with [app.ErrOverloaded], so routes that do not need it are untouched.
//
// Add it with UseOffLoop. With Use it can refuse a request only once that has had to wait.
//
// Detached work is not refused once its request has ended. A burst that arrives within one QueueWait is
// bounded only by the app's JobBacklog.
func Shed(opts ShedOptions) app.Middleware {
	require(opts.LoopDelay >= 0 && opts.QueueWait >= 0, "Shed: LoopDelay and QueueWait must not be negative")
	loopDelay, queueWait := cmp.Or(opts.LoopDelay, 200*time.Millisecond), cmp.Or(opts.QueueWait, 250*time.Millisecond)
	return func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error {
			if !c.RouteNeedsTurn() {
				return next(c)
			}
			if c.App().Loop().Lag() > loopDelay {
				return app.ErrOverloaded
			}
			return next(c.WithContext(workers.WithMaxWait(c, queueWait)))
		}
	}
}
