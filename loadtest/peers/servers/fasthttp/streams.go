package main

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"sync"

	"github.com/valyala/fasthttp"
	_ "modernc.org/sqlite" // the driver

	"github.com/oneloop-go/oneloop/loadtest/peers/servers/work"
)

func generated(c *fasthttp.RequestCtx) {
	n := int64(c.QueryArgs().GetUintOrZero("n"))
	c.SetContentType("application/x-ndjson")
	c.SetBodyStream(work.Stream(func(w *bufio.Writer) error {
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
	c.SetBodyStream(work.Stream(func(w *bufio.Writer) error { return work.WriteUsers(w, db, n) }), -1)
}
