package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"time"

	"modernc.org/libc"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/oneloop-go/oneloop/internal/sqldb"
)

type connector struct {
	driver.Connector // for its Driver
	uri              string
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := connect(ctx, c.uri)
	// SQLite does not wait for the lock with which it gives a new file its write-ahead log.
	for start := time.Now(); isBusy(err) && time.Since(start) < lockWait && ctx.Err() == nil; {
		time.Sleep(5 * time.Millisecond)
		opened, err = connect(ctx, c.uri)
	}
	if err != nil {
		return nil, err
	}
	return opened, nil
}

func isBusy(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && failure.Code()&0xff == sqlite3.SQLITE_BUSY
}

type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
	sqlite.DBStatus
	RegisterCommitHook(sqlite.CommitHookFn)
	RegisterRollbackHook(sqlite.RollbackHookFn)
}

// A conn is the driver's connection, with every statement going through ExecContext or QueryContext.
type conn struct {
	driverConn
	id, handle uintptr
	tls        *libc.TLS
	cache      cache
	tx         *tx  // nil outside a transaction
	running    *run // nil unless SQLite is at work
	busySince  time.Time
}

// Unwrap returns the driver's own connection, for the function given to sql.Conn.Raw.
func (c *conn) Unwrap() driver.Conn { return c.driverConn }

func (c *conn) Ping(ctx context.Context) error {
	_, err := c.ExecContext(ctx, "select 1", nil)
	return err
}

// start enters r, and returns its statement. The caller must leave, even if it fails.
func (c *conn) start(r *run, query string, args []driver.NamedValue) (*statement, error) {
	if c.tx.failed() {
		return nil, errRolledBack
	}
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	c.enter(r) // preparing may wait for a lock
	s, err := c.statement(query, args)
	if err == nil && s.script {
		r.script = true
		c.enter(r)
	}
	return s, r.failure(err)
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (done driver.Result, err error) {
	r := newRun(ctx)
	defer c.leave()
	s, err := c.start(&r, query, args)
	if err != nil {
		return nil, err
	}
	if s.prepared != nil {
		done, err = s.prepared.ExecContext(context.Background(), args)
	} else {
		done, err = c.driverConn.ExecContext(context.Background(), s.sql, args)
	}
	s.inUse = false
	r.end()
	switch {
	case err != nil:
		return nil, c.failure(&r, true, err)
	case done == nil: // there was no statement
		return driver.RowsAffected(0), nil
	case !s.countsRows:
		return uncounted{done}, nil
	}
	return done, nil
}

// failure is for a statement that has begun. An interrupted write may have taken effect, so it fails its transaction.
func (c *conn) failure(r *run, writes bool, err error) error {
	if writes && r.ctx.Err() != nil {
		c.tx.fail()
	}
	return r.failure(err)
}

// uncounted is the result of a statement after which SQLite repeats the count of an earlier one.
type uncounted struct{ driver.Result }

func (uncounted) RowsAffected() (int64, error) { return 0, nil }

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (opened driver.Rows, err error) {
	r := &rows{conn: c, run: newRun(ctx)}
	defer c.leave()
	s, err := c.start(&r.run, query, args)
	if err != nil {
		return nil, err
	}
	if s.prepared != nil {
		opened, err = s.prepared.QueryContext(context.Background(), args)
	} else {
		opened, err = c.driverConn.QueryContext(context.Background(), s.sql, args)
	}
	if err != nil {
		s.inUse = false
		r.run.end()
		return nil, c.failure(&r.run, s.countsRows, err)
	}
	r.driverRows, r.statement = opened.(driverRows), s
	return r, nil
}

type driverRows interface {
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypeLength
	driver.RowsColumnTypeNullable
	driver.RowsColumnTypePrecisionScale
	driver.RowsColumnTypeScanType
}

type rows struct {
	driverRows
	conn      *conn
	statement *statement
	run       run
}

func (r *rows) Next(dest []driver.Value) error {
	r.conn.enter(&r.run)
	defer r.conn.leave()
	err := r.driverRows.Next(dest)
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return r.conn.failure(&r.run, r.statement.countsRows, err)
}

// Close may commit a write. database/sql calls it once.
func (r *rows) Close() error {
	r.conn.enter(&r.run)
	defer r.conn.leave()
	defer r.run.end()
	r.statement.inUse = false
	return r.driverRows.Close()
}

// PrepareContext checks query and keeps only its text, since the connection has a cache.
func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	r := newRun(ctx)
	c.enter(&r)
	defer c.leave()
	checked, err := c.driverConn.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, r.failure(err)
	}
	return sqldb.TextStmt(checked, c, query)
}

type driverStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}
