package handlers

import (
	"fmt"

	"github.com/oneloop-go/oneloop/app"
)

// ServerTiming adds a Server-Timing header, which browsers' developer tools draw: the
// milliseconds that the request spent waiting for the loop, on it, and awaiting. A culprit
// shows in the second, and its victims in the first. It does not need the loop.
func ServerTiming() app.Middleware {
	return func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error {
			err := next(c)
			t := c.Timing()
			c.AddHeader("Server-Timing", fmt.Sprintf(
				`wait;dur=%.3f;desc="Waiting for the loop", loop;dur=%.3f;desc="On the loop", await;dur=%.3f;desc="Awaiting"`,
				milliseconds(t.Waiting), milliseconds(t.Running), milliseconds(t.Awaiting)))
			return err
		}
	}
}
