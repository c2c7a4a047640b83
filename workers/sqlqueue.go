package workers

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"strings"

	"github.com/oneloop-go/oneloop/internal/sqlgate"
	"github.com/oneloop-go/oneloop/loop"
)

// A job waits for its database at a gate, before it takes a worker. Otherwise one slow database
// would fill the I/O pool with workers that only wait for a connection.
var databaseJobs, sqliteWriters sqlgate.Gate

// databaseJob is [IO] for a job that uses one of db's connections.
func databaseJob[T any](c loop.Context, db *sql.DB, writes bool, job func(context.Context) (T, error)) *loop.Promise[T] {
	pools := Of(loop.Of(c))
	io := pools.IO.Stats()
	gate, places := &databaseJobs, max(io.Workers/2, 1)
	if limit := db.Stats().MaxOpenConnections; limit > 0 {
		places = min(places, limit)
	}
	switch {
	case !isSQLite(db):
	case writes: // SQLite has one writer, and any others would poll for its lock in no order
		gate, places = &sqliteWriters, 1
	default: // its queries compute in this process, so more of them would only crowd out the loop
		places = min(places, max(pools.CPU.Stats().Workers, 2))
	}
	if err := refuseIfLate(c, gate.Lag(db)); err != nil {
		return loop.Reject[T](c, err)
	}
	ticket := gate.Join(db, places, io.Backlog)
	if ticket == nil {
		return loop.Reject[T](c, fmt.Errorf("workers: the database has %d jobs waiting: %w", io.Backlog, ErrOverloaded))
	}

	promise, ctx, settle := loop.Offload[T](c)
	submit := func() {
		queue(ctx, c, promise, pools.IO, func(ctx context.Context) (T, error) {
			value, err := job(ctx)
			return value, asCancellation(ctx, err)
		}, func(value T, err error) {
			ticket.Leave()
			settle(value, err)
		})
	}
	if ticket.Admitted == nil {
		submit()
		return promise
	}
	go func() {
		select {
		case <-ticket.Admitted:
		case <-ctx.Done(): // the pool fails a cancelled job without running it
		}
		submit()
	}()
	return promise
}

// isSQLite goes by the driver's name, since importing it would put it in every program.
func isSQLite(db *sql.DB) bool {
	return strings.Contains(reflect.TypeOf(db.Driver()).String(), "sqlite")
}
