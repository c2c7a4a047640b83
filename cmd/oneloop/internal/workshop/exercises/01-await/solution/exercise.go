// Solution 1: Await pauses this request, and only this one, until the timer has had its turn.
package solution

import (
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
)

func Lottery(c *app.Ctx, draw func(loop.Context) *loop.Promise[int]) error {
	number, err := draw(c).Await(c)
	if err != nil {
		return err
	}
	return c.JSON(200, number)
}
