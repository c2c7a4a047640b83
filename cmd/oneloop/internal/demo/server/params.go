package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/oneloop-go/oneloop/app"
)

const defaultDelay, maxDelay = 100 * time.Millisecond, 10 * time.Second

func parseDelay(ms string) (time.Duration, error) {
	n, err := parseNumber("ms", ms, defaultDelay.Milliseconds(), maxDelay.Milliseconds())
	return time.Duration(n) * time.Millisecond, err
}

func queryNumber(c *app.Ctx, name string, ifEmpty, most int64) (int64, error) {
	return parseNumber(name, c.Query(name), ifEmpty, most)
}

func parseNumber(name, text string, ifEmpty, most int64) (int64, error) {
	if text == "" {
		return ifEmpty, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || n > most {
		return 0, app.Errorf(http.StatusBadRequest, "%s is %.30q; it must be a whole number from 0 to %d", name, text, most)
	}
	return n, nil
}
