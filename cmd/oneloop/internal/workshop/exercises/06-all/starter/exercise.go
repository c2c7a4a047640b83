// Exercise 6: three fetches, one after another.
//
// Nothing is blocked here, but the client waits three times as long as it needs
// to: each shop is asked only when the one before has answered.
//
// Task: ask all three at once, and keep the prices in the same order.
package starter

import (
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
)

func Prices(c *app.Ctx, fetch func(c loop.Context, shop string) *loop.Promise[int]) error {
	var prices []int
	for _, shop := range []string{"north", "south", "west"} {
		price, err := fetch(c, shop).Await(c)
		if err != nil {
			return err
		}
		prices = append(prices, price)
	}
	return c.JSON(200, prices)
}
