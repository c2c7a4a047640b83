package sqlite

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"modernc.org/libc"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// The driver does not export a connection's sqlite3 *, but SQLite gives it to every automatic
// extension. Ours finds the conn that it belongs to by a number in the database's URI.

const idParameter = "oneloop_connection"

var (
	lastID atomic.Uintptr
	conns  sync.Map // of each open *conn, by its id, which is all that SQLite can hand to a callback
)

var registerExtension = sync.OnceFunc(func() {
	tls := libc.NewTLS()
	defer tls.Close()
	sqlite3.Xsqlite3_auto_extension(tls, callback(onOpen)) // if it fails, connect finds no handle
})

func onOpen(tls *libc.TLS, handle, _, _ uintptr) int32 {
	name, err := libc.CString(idParameter)
	if err != nil {
		return sqlite3.SQLITE_NOMEM
	}
	defer libc.Xfree(tls, name)
	id := sqlite3.Xsqlite3_uri_int64(tls, sqlite3.Xsqlite3_db_filename(tls, handle, 0), name, 0)
	if c := connByID(uintptr(id)); c != nil && c.handle == 0 {
		c.handle = handle
	}
	return sqlite3.SQLITE_OK
}

func connByID(id uintptr) *conn {
	found, _ := conns.Load(id)
	c, _ := found.(*conn)
	return c
}

// callback returns what the translated C takes as a pointer to f, which must be a declared function.
func callback[F any](f F) uintptr { return *(*uintptr)(unsafe.Pointer(&f)) }

// state returns SQLite's own record of the connection, which is not in Go's heap.
func (c *conn) state() *sqlite3.Tsqlite3 { return *(**sqlite3.Tsqlite3)(unsafe.Pointer(&c.handle)) }

// connect makes one attempt to open a connection.
func connect(ctx context.Context, uri string) (_ *conn, err error) {
	registerExtension()
	c := &conn{id: lastID.Add(1)}
	conns.Store(c.id, c)
	defer func() {
		if err != nil {
			conns.Delete(c.id)
		}
	}()
	plain, err := sqlite.NewConnector(fmt.Sprintf("%s&%s=%d", uri, idParameter, c.id))
	if err != nil {
		return nil, err
	}
	opened, err := plain.Connect(ctx)
	if err != nil {
		return nil, err
	}
	inner, complete := opened.(driverConn)
	if !complete || c.handle == 0 {
		opened.Close()
		return nil, errors.New("this version of modernc.org/sqlite is not supported; use the one that oneloop requires")
	}
	c.driverConn, c.tls = inner, libc.NewTLS()
	c.watchTransactions()
	return c, nil
}

func (c *conn) Close() error {
	c.cache.clear()
	conns.Delete(c.id)
	c.tls.Close()
	return c.driverConn.Close()
}
