package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"reflect"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// The driver interrupts a cancelled query only until its first row. After that, a search for the
// next row would keep its connection and a core for however long it took. These wrappers
// interrupt that too.

type connector struct{ driver.Connector }

type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type conn struct {
	driverConn
	handle uintptr // the sqlite3 *, which the driver does not export
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	handle := reflect.ValueOf(opened).Elem().FieldByName("db")
	if inner, ok := opened.(driverConn); ok && handle.Kind() == reflect.Uintptr {
		return &conn{inner, uintptr(handle.Uint())}, nil
	}
	opened.Close()
	return nil, errors.New("this version of modernc.org/sqlite is not supported; use the one that oneloop requires")
}

// Unwrap returns the driver's own connection, for the function given to sql.Conn.Raw.
func (c *conn) Unwrap() driver.Conn { return c.driverConn }

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	opened, err := c.driverConn.QueryContext(ctx, query, args)
	if err != nil || ctx.Done() == nil {
		return opened, err
	}
	r := &rows{driverRows: opened.(driverRows), interrupted: make(chan struct{})}
	r.unwatch = context.AfterFunc(ctx, func() {
		tls := libc.NewTLS()
		sqlite3.Xsqlite3_interrupt(tls, c.handle)
		tls.Close()
		close(r.interrupted)
	})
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
	unwatch     func() bool
	interrupted chan struct{}
}

// Close waits for an interrupt that has begun, which must not reach a later query or a freed handle.
// database/sql calls it once.
func (r *rows) Close() error {
	if !r.unwatch() {
		<-r.interrupted
	}
	return r.driverRows.Close()
}
