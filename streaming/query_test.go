package streaming_test

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/internal/jsonx"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

// naturals has no end, so a driver that did not stream would never give its first row.
const naturals = "with recursive n(i) as (select cast(0 as bigint) union all select i + 1 from n) "

var exportQueries = map[string]string{
	"short":   naturals + "select i from n limit 500",
	"endless": naturals + "select i from n",
	"stuck":   naturals + "select i from n where i < 5000", // searches for ever after its last row
	"bad":     "select * from no_such_table",
	"midway":  naturals + "select abs(-9223372036854775807 - i / 20000) as i from n", // overflows
}

type queriedUser struct {
	ID     int     `json:"id"`
	Name   string  `json:"name"`
	Email  string  `json:"email"`
	Score  float64 `json:"score"`
	Active bool    `json:"active"`
}

func createQueriedUsers(t testing.TB, db *sql.DB, n int) {
	t.Helper()
	sqltest.Exec(t, db, "create table users (id integer primary key, name text, email text, score double precision, active boolean)")
	sqltest.Exec(t, db, naturals+
		"insert into users select i, 'user ' || i, 'user' || i || '@example.com', (i % 1000) / 8.0, i % 2 = 0 from n limit $1", n)
}

func startExports(t *testing.T, db *sql.DB) *apptest.Client {
	t.Helper()
	a := app.New(app.Config{LogLevel: "off"})
	for name, query := range exportQueries {
		a.Get("/"+name, func(c *app.Ctx) error { return c.Stream(streaming.NDJSON(streaming.Query[workers.Row](db, query))) })
	}
	a.Get("/one", func(c *app.Ctx) error {
		n, err := workers.QueryOne[int](c, db, "select 1").Await(c)
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, n)
	})
	return apptest.Start(t, a)
}

// beginExport reads an export's first row, and returns what hangs up.
func beginExport(t *testing.T, client *apptest.Client, path string) (leave func() error) {
	t.Helper()
	res, err := client.HTTP.Get(apptest.BaseURL + path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { res.Body.Close() })
	if line, err := bufio.NewReader(res.Body).ReadString('\n'); line != `{"i":0}`+"\n" {
		t.Fatalf("%s: got %d %q, %v", path, res.StatusCode, line, err)
	}
	return res.Body.Close
}

// wantIdleDatabase polls, since database/sql announces nothing.
func wantIdleDatabase(t *testing.T, db *sql.DB) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); db.Stats().InUse > 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d connections are still in use", db.Stats().InUse)
		}
	}
}

func TestQueryEqualsQueryAll(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db *sql.DB) {
		createQueriedUsers(t, db, 2500)
		const query = "select * from users where id < $1 order by id"
		for _, n := range []int{0, 1, 2500} {
			all, err := workers.ScanAll[queriedUser](t.Context(), db, query, n)
			if err != nil || len(all) != n {
				t.Fatalf("got %d rows, %v; want %d", len(all), err, n)
			}
			want, _ := jsonx.Append(nil, all)
			limit := n
			structs, rows := streaming.Query[queriedUser](db, query, &limit), streaming.Query[workers.Row](db, query, n)
			limit = -1
			for _, body := range []streaming.Body{streaming.JSON(structs), streaming.JSON(rows)} {
				if got, err := render(t, body); got != string(want) || err != nil {
					t.Errorf("%d rows: got %.200s, %v", n, got, err)
				}
			}
			kept, err := collect(t, rows)
			if got, _ := jsonx.Append(nil, kept); string(got) != string(want) || err != nil {
				t.Errorf("%d rows in batches: got %.200s, %v", n, got, err)
			}
		}
	})
}

func TestQueryFailures(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db *sql.DB) {
		client := startExports(t, db)
		if res := client.Get("/bad"); res.Status != 500 || strings.Contains(res.Body, "no_such_table") {
			t.Errorf("a bad query: got %v", res)
		}

		res, err := client.HTTP.Get(apptest.BaseURL + "/midway")
		if err != nil {
			t.Fatal(err)
		}
		defer res.Body.Close()
		if n, err := io.Copy(io.Discard, res.Body); res.StatusCode != http.StatusOK || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("a query that fails midway: got %d, %d bytes, %v", res.StatusCode, n, err)
		}

		endless := streaming.Query[int](db, exportQueries["endless"])
		_, err = collect(t, endless.Filter(func(int) bool { panic("boom") }))
		if _, ok := errors.AsType[*loop.PanicError](err); !ok {
			t.Errorf("a panic: got %v", err)
		}
		if _, err := collect(t, streaming.Query[queriedUser](db, exportQueries["endless"])); !strings.Contains(fmt.Sprint(err), `no field for column "i"`) {
			t.Errorf("the wrong type: got %v", err)
		}
		wantIdleDatabase(t, db)

		db.SetMaxOpenConns(1)
		if _, err := collect(t, endless); !strings.Contains(fmt.Sprint(err), "only connection") {
			t.Errorf("one connection: got %v", err)
		}
	})
}

func TestQueryFreesItsCursorWhenTheClientLeaves(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db *sql.DB) {
		db.SetMaxOpenConns(2)
		client := startExports(t, db)
		leave := beginExport(t, client, "/endless")
		if n := db.Stats().InUse; n != 1 {
			t.Errorf("an export holds %d connections", n)
		}
		_ = leave()
		wantIdleDatabase(t, db)

		for range 12 {
			_ = beginExport(t, client, "/endless")()
		}
		if res := client.Get("/short"); res.Status != 200 || strings.Count(res.Body, "\n") != 500 {
			t.Errorf("after the aborted exports: got %v", res)
		}
	})
}

func TestQueryIsInterruptedBetweenRows(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db *sql.DB) {
		onLoop(t, func(c *loop.Task) {
			inner, cancel := loop.WithTimeout(c, 200*time.Millisecond)
			defer cancel()
			err := streaming.NDJSON(streaming.Query[int](db, exportQueries["stuck"])).Copy(inner, io.Discard).Err(c)
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
		})
		wantIdleDatabase(t, db)
	})
}

func TestQueryCrowdOnTenConnections(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db *sql.DB) {
		db.SetMaxOpenConns(10)
		client := startExports(t, db)
		var stalled []func() error
		for range 7 {
			stalled = append(stalled, beginExport(t, client, "/endless"))
		}
		var crowd sync.WaitGroup
		var finished atomic.Int32
		for range 500 {
			crowd.Go(func() {
				switch res := client.Get("/short"); {
				case res.Status == 200 && strings.Count(res.Body, "\n") == 500:
					finished.Add(1)
				case res.Status != 503 || res.Header.Get("Retry-After") == "":
					t.Errorf("an export got %v", res)
				}
			})
		}
		// Ordinary queries get through while every cursor is stalled, and as the crowd takes them over.
		for i := range 10 * len(stalled) {
			if res := client.Get("/one"); res.Status != 200 {
				t.Errorf("an ordinary query got %v", res)
			}
			if i%10 == 9 {
				_ = stalled[i/10]()
			}
		}
		crowd.Wait()
		if finished.Load() == 0 {
			t.Error("no export finished")
		}
		wantIdleDatabase(t, db)
	})
}

// The clock is fake, which a real PostgreSQL connection would not allow.
func TestQueryWaitsFiveSecondsForACursor(t *testing.T) {
	for limit, cursors := range map[int]int{2: 1, 10: 7, 0: 32} {
		synctest.Test(t, func(t *testing.T) {
			db := sqltest.SQLite(t)
			db.SetMaxOpenConns(limit)
			rows := streaming.Query[int](db, exportQueries["endless"])
			onLoop(t, func(c *loop.Task) {
				_ = workers.DoIO(c, func(context.Context) error {
					for i := range cursors + 1 {
						next, stop := iter.Pull2(rows.Batches(c))
						defer stop()
						began := time.Now()
						_, err, _ := next()
						if i < cursors && err != nil || i == cursors && (!errors.Is(err, workers.ErrOverloaded) || time.Since(began) != 5*time.Second) {
							t.Errorf("cursor %d of %d: got %v after %v", i+1, cursors, err, time.Since(began))
						}
					}
					return nil
				}).Err(c)
			})
		})
	}
}

func BenchmarkQuerySQLiteToNDJSON(b *testing.B) {
	const n, query = 100_000, "select * from users"
	db := sqltest.SQLite(b)
	createQueriedUsers(b, db, n)
	measure := func(name string, run func() error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := run(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/row")
		})
	}
	export := func(body streaming.Body) func() error {
		return func() error {
			return loop.Run(b.Context(), func(c *loop.Task) error { return body.Copy(c, io.Discard).Err(c) })
		}
	}
	measure("driver alone", func() error {
		rows, err := db.QueryContext(b.Context(), query)
		if err != nil {
			return err
		}
		for rows.Next() {
		}
		return rows.Err()
	})
	measure("struct", export(streaming.NDJSON(streaming.Query[queriedUser](db, query))))
	measure("Row", export(streaming.NDJSON(streaming.Query[workers.Row](db, query))))
}

func TestQueryExportsArrays(t *testing.T) {
	db := sqltest.Postgres(t)
	const query, cell = `select array['oak', 'a,b'] as tags`, "tags\n" + `"[""oak"",""a,b""]"` + "\n"
	type tagged struct {
		Tags []string `json:"tags"`
	}
	for _, tc := range []struct {
		body streaming.Body
		want string
	}{
		{streaming.JSON(streaming.Query[workers.Row](db, query)), `[{"tags":["oak","a,b"]}]`},
		{streaming.CSV(streaming.Query[workers.Row](db, query)), cell},
		{streaming.CSV(streaming.Query[tagged](db, query)), cell},
	} {
		if got, err := render(t, tc.body); got != tc.want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, tc.want)
		}
	}
}
