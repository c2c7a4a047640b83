// Exercise 3: a file read on the loop.
//
// readFile blocks until a slow disk answers, like fs.readFileSync in Node or
// open().read() in Python. The files are on that disk only, so keep using it.
//
// Task: let other requests run during the read. A missing file still gets 404.
package starter

import (
	"bytes"
	"errors"
	"io/fs"

	"github.com/oneloop-go/oneloop/app"
)

func CountLines(c *app.Ctx, readFile func(name string) ([]byte, error)) error {
	name := c.Query("name")
	data, err := readFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return app.Errorf(404, "there is no file %q", name)
	}
	if err != nil {
		return err
	}
	return c.JSON(200, bytes.Count(data, []byte("\n")))
}
