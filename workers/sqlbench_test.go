package workers_test

import (
	"database/sql"
	"testing"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

// benchmarkSQL has 64 tasks share b.N calls, on each database.
func benchmarkSQL(b *testing.B, call func(c *loop.Task, db *sql.DB) error) {
	for name, open := range map[string]func(testing.TB) *sql.DB{"sqlite": sqltest.SQLite, "postgres": sqltest.Postgres} {
		b.Run(name, func(b *testing.B) {
			db, left := open(b), b.N
			sqltest.Exec(b, db, "create table accounts (id integer primary key, owner_name text, balance integer); insert into accounts values (1, 'Ada', 5); create table log (line text)")
			b.ReportAllocs()
			b.ResetTimer()
			err := loop.New(loop.Options{StallThreshold: -1}).Run(b.Context(), func(c *loop.Task) error {
				var clients []loop.Waiter
				for range 64 {
					clients = append(clients, loop.Go(c, func(c *loop.Task) (err error) {
						for left > 0 && err == nil {
							left--
							err = call(c, db)
						}
						return err
					}))
				}
				return loop.Join(c, clients...)
			})
			if b.StopTimer(); err != nil {
				b.Fatal(err)
			}
		})
	}
}

func BenchmarkSQLRowByKey(b *testing.B) {
	benchmarkSQL(b, func(c *loop.Task, db *sql.DB) error {
		return workers.QueryOne[account](c, db, "select id, owner_name, balance from accounts where id = $1", 1).Err(c)
	})
}

func BenchmarkSQLInsert(b *testing.B) {
	benchmarkSQL(b, func(c *loop.Task, db *sql.DB) error {
		return workers.Exec(c, db, "insert into log values ($1)", "a line").Err(c)
	})
}
