// Exercise 2: a busy-wait.
//
// This handler answers once a deadline has passed. Until then it watches the
// clock, and nobody else gets a turn.
//
// Task: still answer after the deadline, but leave the loop free meanwhile.
package starter

import (
	"time"

	"github.com/oneloop-go/oneloop/app"
)

func Remind(c *app.Ctx, deadline time.Time, now func() time.Time) error {
	for now().Before(deadline) { // Go's "while"
		continue
	}
	return c.Text(200, "time is up")
}
