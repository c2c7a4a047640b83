package handlers

import (
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
)

// Timeout cancels a handler's context after limit: its awaits fail and its jobs are cancelled, and
// the error, when it returns that, is answered with 504. The handler always has the last word, so
// a write that went through is never reported as a timeout, and code that blocks is not
// interrupted. A stream must make its first chunk in time, and then has no limit.
//
// If the handler returns in time, the work that it never awaited runs on without a limit.
//
// With Use, the time starts at the handler's first turn. With UseOffLoop it also counts reading the
// body and waiting for the loop: a request whose time runs out before its turn gets 504, and no turn.
func Timeout(limit time.Duration) app.Middleware {
	require(limit >= time.Millisecond, "Timeout: the limit is %v; give it a unit, as in 5*time.Second", limit)
	return func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error {
			limited, cancel := loop.WithTimeout(c, limit)
			defer cancel()
			return next(c.WithContext(limited))
		}
	}
}
