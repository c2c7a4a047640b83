package server

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/streaming"
)

// A user is a row of the table, of /generated and of /import.
type user struct {
	ID     int64   `json:"id"`
	Name   string  `json:"name"`
	Email  string  `json:"email"`
	Score  float64 `json:"score"`
	Active bool    `json:"active"`
}

// newUser computes row i. Its name and email share one allocation.
func newUser(i int64) user {
	text := strconv.AppendInt(append(make([]byte, 0, 64), "user "...), i, 10)
	split := len(text)
	text = append(append(append(text, "user"...), text[len("user "):split]...), "@example.com"...)
	both := string(text)
	return user{ID: i, Name: both[:split], Email: both[split:], Score: float64(i%1000) / 8, Active: i%2 == 0}
}

const defaultGenerated, never = 1000, -1

func generated(c *app.Ctx) error {
	n, err := queryNumber(c, "n", defaultGenerated, math.MaxInt64)
	if err != nil {
		return err
	}
	failAt, err := queryNumber(c, "fail_at", never, math.MaxInt64)
	if err != nil {
		return err
	}
	panicAt, err := queryNumber(c, "panic_at", never, math.MaxInt64)
	if err != nil {
		return err
	}
	body, err := inFormat(c.Query("format"), streaming.Generate(func(_ context.Context, put func(user) error) error {
		for i := range n {
			switch i {
			case failAt:
				return fmt.Errorf("failed at row %d, as fail_at asked", i)
			case panicAt:
				panic(fmt.Sprintf("panicked at row %d, as panic_at asked", i))
			}
			if err := put(newUser(i)); err != nil {
				return err
			}
		}
		return nil
	}))
	if err != nil {
		return err
	}
	return c.Stream(body.Gzip())
}

func inFormat(format string, users streaming.Source[user]) (streaming.Body, error) {
	switch strings.ToLower(format) {
	case "":
		return streaming.Negotiate(streaming.JSON(users), streaming.NDJSON(users), streaming.CSV(users)), nil
	case "json":
		return streaming.JSON(users), nil
	case "ndjson":
		return streaming.NDJSON(users), nil
	case "csv":
		return streaming.CSV(users), nil
	}
	return streaming.Body{}, app.Errorf(http.StatusBadRequest, "format is %.20q; it must be json, ndjson or csv", format)
}

func importUsers(c *app.Ctx) error {
	var total struct {
		Rows  int64   `json:"rows"`
		Score float64 `json:"score"`
	}
	for batch, err := range streaming.Decode[user](c.Input(), streaming.DecodeOptions{}).Batches(c) {
		if err != nil {
			return err
		}
		for _, u := range batch {
			total.Rows++
			if total.Score += u.Score; math.IsInf(total.Score, 0) {
				return app.Errorf(http.StatusUnprocessableEntity, `row %d, field "score": the sum is too large for a number`, total.Rows)
			}
		}
	}
	return c.JSON(http.StatusOK, total)
}
