// Exercise 1: a value that is not there yet.
//
// draw starts a timer and returns a promise of the winning number. This handler
// always answers 0, because it reads the number before the timer has fired.
//
// Task: answer with the number that is drawn.
package starter

import (
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
)

func Lottery(c *app.Ctx, draw func(loop.Context) *loop.Promise[int]) error {
	number := 0
	loop.Then(c, draw(c), func(_ *loop.Task, drawn int) (int, error) { // draw().then(...)
		number = drawn
		return drawn, nil
	})
	return c.JSON(200, number)
}
