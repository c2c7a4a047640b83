// Solution 2: loop.Sleep sets a timer and gives the loop up. time.Sleep would keep it.
package solution

import (
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
)

func Remind(c *app.Ctx, deadline time.Time, now func() time.Time) error {
	if err := loop.Sleep(c, deadline.Sub(now())); err != nil {
		return err // the client has left
	}
	return c.Text(200, "time is up")
}
