// Solution 6: a fetch starts when it is called, not when it is awaited. Start all, then await all.
package solution

import (
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
)

func Prices(c *app.Ctx, fetch func(c loop.Context, shop string) *loop.Promise[int]) error {
	prices, err := loop.All(c, fetch(c, "north"), fetch(c, "south"), fetch(c, "west")).Await(c)
	if err != nil {
		return err
	}
	return c.JSON(200, prices)
}
