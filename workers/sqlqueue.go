package workers

import (
	"cmp"
	"context"
	"database/sql"
	"reflect"
	"strings"

	"github.com/oneloop-go/oneloop/loop"
)

// unlimitedConnections is how many jobs run at once on a database that has no limit of its own.
const unlimitedConnections = 32

// sqliteWriter is the destination of a SQLite database's writes.
type sqliteWriter struct{ db *sql.DB }

// databaseJob is [IO] for a job that uses one of db's connections. It waits for one in the pool's
// queue, where that costs no goroutine.
func databaseJob[T any](c loop.Context, db *sql.DB, writes bool, job func(context.Context) (T, error)) *loop.Promise[T] {
	pools := Of(loop.Of(c))
	to := destination{kind: "sql", id: db, limit: cmp.Or(db.Stats().MaxOpenConnections, unlimitedConnections)}
	to.limit = min(to.limit, max(pools.IO.Stats().Workers/2, 1))
	switch {
	case !isSQLite(db):
	case writes: // SQLite has one writer, and any others would poll for its lock in no order
		to.id, to.limit = sqliteWriter{db}, 1
	default: // its queries compute in this process, so more of them would only crowd out the loop
		to.quick = max(pools.CPU.Stats().Workers, 2)
	}
	return start(c, pools.IO, to, func(ctx context.Context) (T, error) {
		value, err := job(ctx)
		return value, asCancellation(ctx, err)
	})
}

// isSQLite goes by the driver's name, since importing it would put it in every program.
func isSQLite(db *sql.DB) bool {
	return strings.Contains(reflect.TypeOf(db.Driver()).String(), "sqlite")
}
