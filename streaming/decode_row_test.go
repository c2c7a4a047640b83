package streaming_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
)

// batchLengths answers with the lengths of the batches of an input.
func batchLengths[T any](t *testing.T, input func(*app.Ctx) streaming.Input) *apptest.Client {
	a := app.New(app.Config{LogOutput: io.Discard})
	a.Post("/", func(c *app.Ctx) error {
		var lengths []int
		for batch, err := range streaming.Decode[T](input(c), streaming.DecodeOptions{}).Batches(c) {
			if err != nil {
				return err
			}
			lengths = append(lengths, len(batch))
		}
		return c.JSON(200, lengths)
	})
	return apptest.Start(t, a)
}

func TestANullIsAnEmptyCell(t *testing.T) {
	client := batchLengths[struct {
		Price float64  `json:"price"`
		Name  string   `json:"name"`
		Tax   *float64 `json:"tax"`
		Stock int      `json:"stock,omitempty"`
	}](t, (*app.Ctx).Input)
	const header = "price,name,tax,stock\n"
	for _, tt := range []struct {
		media, body, field string
		status             int
	}{
		{"text/csv", header + ",a,1,1\n", "price", 422},
		{asJSON, `[{"price":null,"name":"a"}]`, "price", 422},
		{asNDJSON, `{"price": null}`, "price", 422},
		{asJSON, `[null]`, "", 422},
		{"text/csv", header + "1,,,\n", "", 200},
		{asJSON, `[{"price":1,"name":null,"tax":null,"stock":null}]`, "", 200},
	} {
		res := client.WithHeader("Content-Type", tt.media).Post("/", tt.body)
		if res.Status != tt.status || tt.status == 422 && apptest.JSON[app.Problem](res).Fields[0].Field != tt.field {
			t.Errorf("%s: got %v", tt.body, res)
		}
	}
}

func TestHeavyRowsEndTheirBatchAndAreReserved(t *testing.T) {
	row := "[" + strings.Repeat("{},", 5000) + "{}]\n" // 15 kB, and over 1 MiB once decoded
	held := make(chan int64, 10)
	for refusal, status := range map[error]int{nil: 200, app.ErrOverloaded: 503} {
		res := batchLengths[[]struct{ A [16]string }](t, func(*app.Ctx) streaming.Input {
			return streaming.NewInput(func(loop.Context) (streaming.Content, error) {
				return streaming.Content{
					ReadCloser: io.NopCloser(strings.NewReader(row + row + row)), Type: asNDJSON,
					Reserve: func(n int64) (func(), error) {
						if refusal != nil {
							return nil, refusal
						}
						return func() { held <- n }, nil
					},
				}, nil
			})
		}).Post("/", nil)
		if res.Status != status {
			t.Fatalf("got %v, want %d", res, status)
		}
		if errors.Is(refusal, app.ErrOverloaded) {
			continue
		}
		if n := <-held; n < 2*5000*256 || !slices.Equal(apptest.JSON[[]int](res), []int{1, 1, 1}) {
			t.Errorf("reserved %d, and got %v", n, res)
		}
	}
}
