// Solution 10: Bind parses a big body on a worker, and its error is already a 400 that says where.
package solution

import (
	"github.com/oneloop-go/oneloop/app"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/workshop/lab"
)

func Total(c *app.Ctx) error {
	orders, err := app.Bind[[]lab.Order](c)
	if err != nil {
		return err
	}
	sum := 0
	for _, order := range orders {
		sum += order.Cents
	}
	return c.JSON(200, sum)
}
