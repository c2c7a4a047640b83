package server

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite" // the driver
)

// The functions in this file block, so they run on a worker.

// tableName carries the file's format version.
func tableName(rows int64) string { return fmt.Sprintf("rows-v1-%d.db", rows) }

const fillTable = `
create table users (id integer primary key, name text not null, email text not null, score real not null, active integer not null);
with recursive ids(i) as (select 0 union all select i + 1 from ids limit ?)
insert into users select i, 'user ' || i, 'user' || i || '@example.com', i % 1000 / 8.0, i % 2 = 0 from ids`

// openSQLite touches no file. The table never changes once it is made, so it needs none of the
// locks and side files that workers/sqlite sets up, and can be replaced by a rename.
func openSQLite(absolutePath, query string) (*sql.DB, error) {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolutePath), "/"), RawQuery: query}
	return sql.Open("sqlite", uri.String())
}

// writeTable fills a draft and renames it, so several servers can share the folder.
func writeTable(ctx context.Context, path string, rows int64) error {
	dir, prefix := filepath.Dir(path), filepath.Base(path)+".draft"
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	removeAbandoned(dir, prefix)
	draft, err := os.CreateTemp(dir, prefix)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name()) // it is gone after the rename
	if err := errors.Join(fill(ctx, draft, rows), draft.Close()); err != nil {
		return fmt.Errorf("make the table: %w", err)
	}
	return os.Rename(draft.Name(), path)
}

// fill skips the journal and the sync: what a crash leaves behind fails its checksum.
func fill(ctx context.Context, draft *os.File, rows int64) error {
	db, err := openSQLite(draft.Name(), "_pragma=journal_mode(off)&_pragma=synchronous(off)")
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, fillTable, rows)
	if err = errors.Join(err, db.Close()); err != nil {
		return err
	}
	sum, err := checksum(draft)
	if err == nil {
		_, err = draft.WriteAt(sum, sealAt)
	}
	return err
}

// removeAbandoned removes the drafts of servers that were killed, as far as it can.
func removeAbandoned(dir, prefix string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), prefix) && time.Since(info.ModTime()) > 10*time.Minute {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// sealAt is the offset of the four bytes of SQLite's header that it leaves to the application
// as user_version. They hold a checksum of the rest, since SQLite would not notice a changed value.
const sealAt = 60

func checksum(file *os.File) ([]byte, error) {
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, io.MultiReader(
		io.NewSectionReader(file, 0, sealAt),
		io.NewSectionReader(file, sealAt+crc32.Size, math.MaxInt32)))
	return sum.Sum(nil), err
}

// sealed reports whether the file is there, and just as it was written.
func sealed(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	seal := make([]byte, crc32.Size)
	_, sealErr := file.ReadAt(seal, sealAt)
	sum, err := checksum(file)
	return sealErr == nil && err == nil && bytes.Equal(seal, sum)
}
