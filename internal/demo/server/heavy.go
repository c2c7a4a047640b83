package server

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

// heavy has the handlers that come in pairs. Both of a pair do the same work and give
// the same answer; they differ only in whether the loop is held meanwhile.
type heavy struct {
	text     *textFile
	upstream *upstream
}

func (*heavy) waitBlocking(c *app.Ctx) error {
	delay, err := parseDelay(c.Query("ms"))
	if err != nil {
		return err
	}
	for start := time.Now(); time.Since(start) < delay; { // spin
	}
	return answer(c, "waited_ms", delay.Milliseconds(), nil)
}

func (*heavy) waitNonblocking(c *app.Ctx) error {
	delay, err := parseDelay(c.Query("ms"))
	if err != nil {
		return err
	}
	err = loop.Sleep(c, delay)
	return answer(c, "waited_ms", delay.Milliseconds(), err)
}

func (h *heavy) diskBlocking(c *app.Ctx) error {
	return h.text.use(c, func(path string) error {
		lines, err := countLines(path)
		return answer(c, "lines", lines, err)
	})
}

// The file is in the page cache, so reading it is all computation and no waiting. On the
// wide I/O pool, many such jobs at once would take the cores from the loop.
func (h *heavy) diskNonblocking(c *app.Ctx) error {
	return h.text.use(c, func(path string) error {
		lines, err := workers.CPU(c, func(context.Context) (int, error) {
			return countLines(path)
		}).Await(c)
		return answer(c, "lines", lines, err)
	})
}

func (*heavy) cryptoBlocking(c *app.Ctx) error {
	key, err := hashPassword("password", "salt")
	return answer(c, "key", key, err)
}

func (*heavy) cryptoNonblocking(c *app.Ctx) error {
	key, err := workers.CPU(c, func(context.Context) (string, error) {
		return hashPassword("password", "salt")
	}).Await(c)
	return answer(c, "key", key, err)
}

func (*heavy) jsonBlocking(c *app.Ctx) error {
	items, err := countItems(c.Body())
	return answer(c, "items", items, err)
}

func (*heavy) jsonNonblocking(c *app.Ctx) error {
	items, err := workers.CPU(c, func(context.Context) (int, error) {
		return countItems(c.Body())
	}).Await(c)
	return answer(c, "items", items, err)
}

func (h *heavy) upstreamBlocking(c *app.Ctx) error {
	delay, err := parseDelay(c.Query("ms"))
	if err != nil {
		return err
	}
	reply, err := fetch(c, h.upstream.client, h.upstream.url(delay))
	return answer(c, "upstream", reply, err)
}

func (h *heavy) upstreamNonblocking(c *app.Ctx) error {
	delay, err := parseDelay(c.Query("ms"))
	if err != nil {
		return err
	}
	reply, err := workers.IO(c, func(ctx context.Context) (string, error) {
		return fetch(ctx, h.upstream.client, h.upstream.url(delay))
	}).Await(c)
	return answer(c, "upstream", reply, err)
}

// answer responds with an object of one member, unless the work failed.
func answer[T any](c *app.Ctx, name string, value T, err error) error {
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]T{name: value})
}

const defaultDelay, maxDelay = 100 * time.Millisecond, 10 * time.Second

func parseDelay(ms string) (time.Duration, error) {
	if ms == "" {
		return defaultDelay, nil
	}
	n, err := strconv.ParseInt(ms, 10, 64)
	if err != nil || n < 0 || n > maxDelay.Milliseconds() {
		return 0, app.Errorf(http.StatusBadRequest, "ms is %.20q; it must be a whole number from 0 to %d", ms, maxDelay.Milliseconds())
	}
	return time.Duration(n) * time.Millisecond, nil
}
