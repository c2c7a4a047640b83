package server

import (
	"context"
	"database/sql"
	"net/http"
	"strconv"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
)

// heavy has the handlers that come in pairs. Both of a pair do the same work and give
// the same answer; they differ only in whether the loop is held meanwhile.
type heavy struct {
	text     *textFile
	table    *table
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

const selectUsers = "select id, name, email, score, active from users order by id limit ?"

func (h *heavy) rowsBlocking(c *app.Ctx) error {
	db, n, err := h.rowsAsked(c)
	if err != nil {
		return err
	}
	users, err := loadUsers(c, db, n)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, users)
}

func (h *heavy) rowsNonblocking(c *app.Ctx) error {
	db, n, err := h.rowsAsked(c)
	if err != nil {
		return err
	}
	return c.Stream(streaming.JSON(streaming.Query[user](db, selectUsers, n)))
}

// The mixed pair does three kinds of work for one request, as a download behind a login might.
func (h *heavy) mixedBlocking(c *app.Ctx) error {
	verified, err := verifyPassword("password")
	if err != nil {
		return err
	}
	key, err := hashPassword("password", "salt")
	if err != nil {
		return err
	}
	setHashHeaders(c, verified, key)
	return h.rowsBlocking(c)
}

func (h *heavy) mixedNonblocking(c *app.Ctx) error {
	verified, err := workers.VerifyPassword(c, "password", storedHash).Await(c)
	if err != nil {
		return err
	}
	key, err := workers.CPU(c, func(context.Context) (string, error) {
		return hashPassword("password", "salt")
	}).Await(c)
	if err != nil {
		return err
	}
	setHashHeaders(c, verified, key)
	return h.rowsNonblocking(c)
}

func setHashHeaders(c *app.Ctx, verified bool, key string) {
	c.SetHeader("X-Verified", strconv.FormatBool(verified))
	c.SetHeader("X-Key", key)
}

func (h *heavy) rowsAsked(c *app.Ctx) (db *sql.DB, n int64, err error) {
	if n, err = queryNumber(c, "n", h.table.rows, h.table.rows); err == nil {
		db, err = h.table.open(c)
	}
	return db, n, err
}

// answer responds with an object of one member, unless the work failed.
func answer[T any](c *app.Ctx, name string, value T, err error) error {
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]T{name: value})
}
