// Solution 8: a stream runs the query off the loop, no faster than the client reads, and cancels
// it if the client leaves.
package solution

import (
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/streaming"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/workshop/lab"
)

func Export(c *app.Ctx, query lab.Query) error {
	return c.Stream(streaming.JSON(streaming.Generate(query)))
}
