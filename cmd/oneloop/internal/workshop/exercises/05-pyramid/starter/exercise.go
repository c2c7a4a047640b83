// Exercise 5: a pyramid of callbacks.
//
// A checkout has three stages, and each returns a promise. These callbacks drop
// their errors, so a customer whose cart did not load is charged all the same.
//
// Task: flatten the pyramid. If a stage fails, skip the rest and return its error.
package starter

import (
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/workshop/lab"
)

func Checkout(c *app.Ctx, shop *lab.Shop) error {
	done, finish := loop.NewPromise[string](c)
	loop.ToCallback(c, shop.FindUser(c, c.Query("name")), func(_ *loop.Task, err error, user string) {
		loop.ToCallback(c, shop.LoadCart(c, user), func(_ *loop.Task, err error, cart string) {
			loop.ToCallback(c, shop.Charge(c, cart), func(_ *loop.Task, err error, receipt string) {
				finish(receipt, nil)
			})
		})
	})
	receipt, err := done.Await(c)
	if err != nil {
		return err
	}
	return c.Text(200, receipt)
}
