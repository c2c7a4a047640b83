package server

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

const tableConnections = 16

// A table is what the rows routes read. It is made on first use, and kept between runs.
// Its methods are loop only.
type table struct {
	cache   *cache
	rows    int64
	flight  loop.Flight[struct{}, string]
	abandon context.CancelFunc // ends the flight

	checked fs.FileInfo        // the file as it was when it was last found whole
	dbs     map[string]*sql.DB // by path, which changes if the cache cannot be written
}

func newTable(a *app.App, cache *cache, rows int64) *table {
	tb := &table{cache: cache, rows: rows, abandon: func() {}, dbs: map[string]*sql.DB{}}
	a.OnShutdown(tb.close)
	return tb
}

// close also abandons a table that is being made, and awaits the removal of its draft.
func (tb *table) close(t *loop.Task) (err error) {
	tb.abandon()
	_, _ = tb.flight.Do(t, struct{}{}, func(*loop.Task) (string, error) { return "", nil }) // only to wait for it
	for _, db := range tb.dbs {
		_, closeErr := workers.DoIO(t, func(context.Context) error { return db.Close() }).Await(t)
		err = errors.Join(err, closeErr)
	}
	return err
}

// open awaits a look at the file, since a cache may be deleted at any time, and returns its database.
func (tb *table) open(c loop.Context) (*sql.DB, error) {
	path, err := tb.flight.Do(c, struct{}{}, func(t *loop.Task) (string, error) {
		making, cancel := loop.WithCancel(t)
		defer cancel()
		tb.abandon = cancel
		return tb.cache.provide(making, tb.ensure)
	})
	if err != nil {
		return nil, err
	}
	if tb.dbs[path] == nil {
		db, err := openSQLite(path, "mode=ro&immutable=1")
		if err != nil {
			return nil, err
		}
		db.SetMaxOpenConns(tableConnections)
		db.SetMaxIdleConns(0) // an idle one could outlive its file
		tb.dbs[path] = db
	}
	return tb.dbs[path], nil
}

func (tb *table) ensure(t loop.Context, dir string) (string, error) {
	path, err := filepath.Abs(filepath.Join(dir, tableName(tb.rows)))
	if err != nil {
		return "", err
	}
	// An error leaves info nil, which is the same as no file.
	info, _ := workers.IO(t, func(context.Context) (fs.FileInfo, error) { return os.Stat(path) }).Await(t)
	if was := tb.checked; os.SameFile(info, was) && info.Size() == was.Size() && info.ModTime().Equal(was.ModTime()) {
		return path, nil
	}
	tb.checked, err = workers.CPU(t, func(ctx context.Context) (fs.FileInfo, error) {
		if !sealed(path) {
			// Another server may have got there first, and Windows cannot replace an open file.
			if err := writeTable(ctx, path, tb.rows); err != nil && !sealed(path) {
				return nil, err
			}
		}
		return os.Stat(path)
	}).Await(t)
	return path, err
}
