// Exercise 4: async, and still blocking.
//
// hash is slow on purpose, as a password hash must be. Somebody wrapped it in an
// async function and awaited that, yet the server still freezes.
//
// Task: let other requests run during the hash.
package starter

import (
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
)

func SignUp(c *app.Ctx, hash func(password string) string) error {
	password := string(c.Body())
	digest, err := loop.Async(c, func(*loop.Task) (string, error) {
		return hash(password), nil
	}).Await(c)
	if err != nil {
		return err
	}
	return c.Text(200, digest)
}
