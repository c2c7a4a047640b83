package main

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/valyala/fasthttp"
	_ "modernc.org/sqlite" // the driver

	"github.com/oneloop-go/oneloop/loadtest/peers/servers/work"
)

// A stream is a body that writes itself, 64 KiB at a time. SetBodyStreamWriter
// would pass it through a pipe, and send it in chunks of 4 KiB.
type stream func(*bufio.Writer) error

func (stream) SupportsBodyWriteTo() bool { return true }

func (stream) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

func (s stream) WriteTo(w io.Writer) (int64, error) {
	counted := &counter{Writer: w}
	batched := bufio.NewWriterSize(counted, 64<<10)
	err := s(batched)
	if err == nil {
		err = batched.Flush()
	}
	return counted.n, err
}

type counter struct {
	io.Writer
	n int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.n += int64(n)
	return n, err
}

func generated(c *fasthttp.RequestCtx) {
	n := int64(c.QueryArgs().GetUintOrZero("n"))
	c.SetContentType("application/x-ndjson")
	c.SetBodyStream(stream(func(w *bufio.Writer) error {
		enc := json.NewEncoder(w)
		var u work.User
		for i := range n {
			u = work.NewUser(i)
			if err := enc.Encode(&u); err != nil {
				return err
			}
		}
		return nil
	}), -1)
}

// The insert is atomic, and adds nothing to a table that has rows.
const makeTable = `create table if not exists users (id integer primary key, name text, email text, score real, active integer);
with recursive ids(i) as (select 0 where not exists (select 1 from users) union all select i + 1 from ids limit 1000000)
insert into users select i, 'user ' || i, 'user' || i || '@example.com', i % 1000 / 8.0, i % 2 = 0 from ids`

// table is kept beside the program, so that only the first trial fills it.
var table = sync.OnceValues(func() (*sql.DB, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", filepath.Join(filepath.Dir(program), "users.db"))
	if err == nil {
		_, err = db.Exec(makeTable)
	}
	return db, err
})

func export(c *fasthttp.RequestCtx) {
	db, err := table()
	if err != nil {
		c.Error(err.Error(), fasthttp.StatusInternalServerError)
		return
	}
	n := c.QueryArgs().GetUintOrZero("n")
	c.SetContentType("application/json")
	c.SetBodyStream(stream(func(w *bufio.Writer) error { return writeUsers(w, db, n) }), -1)
}

func writeUsers(w *bufio.Writer, db *sql.DB, n int) error {
	rows, err := db.Query("select id, name, email, score, active from users order by id limit ?", n)
	if err != nil {
		return err
	}
	defer rows.Close()
	_ = w.WriteByte('[') // A bufio.Writer repeats its error.
	var u work.User
	for separator := ""; rows.Next(); separator = "," {
		if err := rows.Scan(&u.ID, &u.Name, &u.Email, &u.Score, &u.Active); err != nil {
			return err
		}
		text, err := json.Marshal(&u)
		if err != nil {
			return err
		}
		_, _ = w.WriteString(separator)
		if _, err := w.Write(text); err != nil {
			return err
		}
	}
	return errors.Join(rows.Err(), w.WriteByte(']'))
}
