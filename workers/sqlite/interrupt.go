package sqlite

import (
	"context"
	"database/sql/driver"
	"reflect"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// handleOf returns a connection's sqlite3 *, which the driver does not export.
func handleOf(c driver.Conn) (uintptr, bool) {
	handle := reflect.ValueOf(c).Elem().FieldByName("db")
	if handle.Kind() != reflect.Uintptr {
		return 0, false
	}
	return uintptr(handle.Uint()), true
}

// interruptible makes ctx interrupt the search for any row. The driver does so only until the
// first, after which a cancelled query would keep its connection and a core for however long it took.
func interruptible(ctx context.Context, handle uintptr, opened driver.Rows) driver.Rows {
	if ctx.Done() == nil {
		return opened
	}
	r := &rows{driverRows: opened.(driverRows), interrupted: make(chan struct{})}
	r.unwatch = context.AfterFunc(ctx, func() {
		tls := libc.NewTLS()
		sqlite3.Xsqlite3_interrupt(tls, handle)
		tls.Close()
		close(r.interrupted)
	})
	return r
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
