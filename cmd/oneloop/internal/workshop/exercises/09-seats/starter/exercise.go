// Exercise 9: an await is a gap.
//
// Only one handler runs at a time, so the map needs no mutex. Yet two people who
// ask for the same seat together both get it.
//
// Task: save each seat for one buyer, and answer the others with 409. If a save
// fails, the seat must be free again.
package starter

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
		if err := save(c, seat, name).Err(c); err != nil { // Err is Await, for a promise with no value
			return err
		}
		taken[seat] = true
		return c.Text(201, name+" has seat "+seat)
	}
}
