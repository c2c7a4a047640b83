// Solution 9: check and reserve in the same turn, before the await. Holding a loop.Lock on the
// seat works too; the second buyer then waits, and gets the seat if the first save fails.
package solution

import (
	"github.com/oneloop-go/oneloop/app"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/workshop/lab"
)

func NewBooking(save lab.Save) app.Handler {
	taken := map[string]bool{} // shared by all requests

	return func(c *app.Ctx) error {
		seat, name := c.Query("seat"), c.Query("name")
		if taken[seat] {
			return app.Errorf(409, "seat %s is taken", seat)
		}
		taken[seat] = true
		if err := save(c, seat, name).Err(c); err != nil {
			delete(taken, seat)
			return err
		}
		return c.Text(201, name+" has seat "+seat)
	}
}
