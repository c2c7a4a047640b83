// Solution 3: the read blocks a worker of the I/O pool, and its error comes back through Await.
package solution

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/workers"
)

func CountLines(c *app.Ctx, readFile func(name string) ([]byte, error)) error {
	name := c.Query("name")
	data, err := workers.IO(c, func(context.Context) ([]byte, error) {
		return readFile(name)
	}).Await(c)
	if errors.Is(err, fs.ErrNotExist) {
		return app.Errorf(404, "there is no file %q", name)
	}
	if err != nil {
		return err
	}
	return c.JSON(200, bytes.Count(data, []byte("\n")))
}
