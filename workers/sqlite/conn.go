package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

type connector struct{ driver.Connector }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.Connector.Connect(ctx)
	// SQLite does not wait for the lock with which it gives a new file its write-ahead log.
	for start := time.Now(); isBusy(err) && time.Since(start) < lockWait && ctx.Err() == nil; {
		time.Sleep(5 * time.Millisecond)
		opened, err = c.Connector.Connect(ctx)
	}
	if err != nil {
		return nil, err
	}
	inner, complete := opened.(driverConn)
	handle, found := handleOf(opened)
	if !complete || !found {
		opened.Close()
		return nil, errors.New("this version of modernc.org/sqlite is not supported; use the one that oneloop requires")
	}
	wrapped := &conn{driverConn: inner, handle: handle}
	wrapped.watchTransactions()
	return wrapped, nil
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
	driver.Pinger
	driver.SessionResetter
	driver.Validator
	RegisterCommitHook(sqlite.CommitHookFn)
	RegisterRollbackHook(sqlite.RollbackHookFn)
}

// A conn is the driver's connection, with every statement going through a stmt.
type conn struct {
	driverConn
	handle uintptr
	tx     *tx // nil outside a transaction
}

// Unwrap returns the driver's own connection, for the function given to sql.Conn.Raw.
func (c *conn) Unwrap() driver.Conn { return c.driverConn }

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	return (&stmt{conn: c, sql: query}).ExecContext(ctx, args)
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return (&stmt{conn: c, sql: query}).QueryContext(ctx, args)
}

func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	prepared, err := c.driverConn.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return &stmt{prepared.(driverStmt), c, query}, nil
}

type driverStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

type stmt struct {
	driverStmt // nil if it was not prepared
	conn       *conn
	sql        string
}

func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (done driver.Result, err error) {
	if s.conn.tx.failed() {
		return nil, errRolledBack
	}
	if sql := compareInstants(s.sql, args); sql == s.sql && s.driverStmt != nil {
		done, err = s.driverStmt.ExecContext(ctx, args)
	} else {
		done, err = s.conn.driverConn.ExecContext(ctx, sql, args)
	}
	if err != nil {
		if ctx.Err() != nil {
			s.conn.tx.fail() // the driver reports a cancellation even if the statement took effect
		}
		return nil, err
	}
	return result{done, s.sql}, nil
}

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (opened driver.Rows, err error) {
	if s.conn.tx.failed() {
		return nil, errRolledBack
	}
	if sql := compareInstants(s.sql, args); sql == s.sql && s.driverStmt != nil {
		opened, err = s.driverStmt.QueryContext(ctx, args)
	} else {
		opened, err = s.conn.driverConn.QueryContext(ctx, sql, args)
	}
	if err != nil {
		if ctx.Err() != nil && countsRows(s.sql) {
			s.conn.tx.fail()
		}
		return nil, err
	}
	return interruptible(ctx, s.conn.handle, opened), nil
}

type result struct {
	driver.Result
	sql string
}

// RowsAffected is 0 for the statements after which SQLite repeats the count of an earlier one.
func (r result) RowsAffected() (int64, error) {
	if !countsRows(r.sql) {
		return 0, nil
	}
	return r.Result.RowsAffected()
}
