package sqldb

import (
	"context"
	"database/sql/driver"
)

// A Runner is a driver's connection that runs statements from their text.
type Runner interface {
	driver.ExecerContext
	driver.QueryerContext
}

// TextStmt closes checked, and returns a statement that hands query to conn each time.
func TextStmt(checked driver.Stmt, conn Runner, query string) (driver.Stmt, error) {
	return textStmt{checked, conn, query}, checked.Close()
}

type textStmt struct {
	driver.Stmt // closed already
	conn        Runner
	query       string
}

func (s textStmt) Close() error { return nil }

func (s textStmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.ExecContext(ctx, s.query, args)
}

func (s textStmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.QueryContext(ctx, s.query, args)
}
