// Exercise 8: all the rows in memory.
//
// query calls a function with each row that the database finds. This handler
// collects them all before it sends a byte: a million rows, a million in memory.
//
// Task: send each row as it is found, and stop the query if the client leaves.
package starter

import (
	"context"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/workers"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/workshop/lab"
)

func Export(c *app.Ctx, query lab.Query) error {
	rows, err := workers.IO(c, func(ctx context.Context) ([]lab.Row, error) {
		var rows []lab.Row
		err := query(ctx, func(row lab.Row) error {
			rows = append(rows, row)
			return nil
		})
		return rows, err
	}).Await(c)
	if err != nil {
		return err
	}
	return c.JSON(200, rows)
}
