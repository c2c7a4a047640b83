// Solution 5: with Await the stages read from top to bottom, and an error is an early return.
package solution

import (
	"github.com/oneloop-go/oneloop/app"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/workshop/lab"
)

func Checkout(c *app.Ctx, shop *lab.Shop) error {
	user, err := shop.FindUser(c, c.Query("name")).Await(c)
	if err != nil {
		return err
	}
	cart, err := shop.LoadCart(c, user).Await(c)
	if err != nil {
		return err
	}
	receipt, err := shop.Charge(c, cart).Await(c)
	if err != nil {
		return err
	}
	return c.Text(200, receipt)
}
