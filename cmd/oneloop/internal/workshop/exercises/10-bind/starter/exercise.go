// Exercise 10: a big JSON body.
//
// Parsing is work for the CPU, like JSON.parse or json.loads, and the client
// chooses how much of it there is.
//
// Task: let other requests run while the body is decoded into a []lab.Order.
package starter

import (
	"encoding/json"

	"github.com/oneloop-go/oneloop/app"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/workshop/lab"
)

func Total(c *app.Ctx) error {
	var orders []lab.Order
	if err := json.Unmarshal(c.Body(), &orders); err != nil {
		return app.Errorf(400, "the body is not a list of orders: %v", err)
	}
	sum := 0
	for _, order := range orders {
		sum += order.Cents
	}
	return c.JSON(200, sum)
}
