// Solution 7: Yield goes to the back of the task queue, so whoever is waiting runs between chunks.
package solution

import (
	"slices"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
)

func Checksum(c *app.Ctx, items []int, weigh func(item int) int) error {
	sum := 0
	for chunk := range slices.Chunk(items, 1000) {
		for _, item := range chunk {
			sum += weigh(item)
		}
		if err := loop.Yield(c); err != nil {
			return err // the client has left
		}
	}
	return c.JSON(200, sum)
}
