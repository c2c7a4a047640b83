// Exercise 7: one long loop.
//
// Each item is quick to weigh, but there are thousands. weigh reads state that
// belongs to the loop, so this work cannot move to a worker.
//
// Task: give other requests a turn at least every 1,000 items.
package starter

import (
	"github.com/oneloop-go/oneloop/app"
)

func Checksum(c *app.Ctx, items []int, weigh func(item int) int) error {
	sum := 0
	for _, item := range items {
		sum += weigh(item)
	}
	return c.JSON(200, sum)
}
