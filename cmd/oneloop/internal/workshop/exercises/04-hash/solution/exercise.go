// Solution 4: an async function runs on the loop. A job of the CPU pool runs on another thread.
package solution

import (
	"context"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/workers"
)

func SignUp(c *app.Ctx, hash func(password string) string) error {
	password := string(c.Body())
	digest, err := workers.CPU(c, func(context.Context) (string, error) {
		return hash(password), nil
	}).Await(c)
	if err != nil {
		return err
	}
	return c.Text(200, digest)
}
