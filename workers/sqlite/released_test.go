package sqlite_test

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/sqlite"
)

func want[T any](t *testing.T, q workers.Querier, want []T, query string, args ...any) {
	t.Helper()
	if got, err := workers.ScanAll[T](t.Context(), q, query, args...); !reflect.DeepEqual(got, want) || err != nil {
		t.Errorf("%s %v:\ngot  %v, %v\nwant %v", query, args, got, err, want)
	}
}

// openReleased opens a copy of a file that commit 4fcce53 wrote, in two steps of Migrate: the
// shortener's schema, and a table of times from arguments and from SQLite's date functions.
func openReleased(t *testing.T) *sql.DB {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	db, err := sqlite.Open(filepath.Join(dir, "4fcce53.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func TestReleasedTimesKeepTheirMeaning(t *testing.T) {
	db := openReleased(t)
	for at, names := range map[time.Time][]string{
		{}: {"zero"},
		time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC):         {"date", "midnight"},
		time.Date(2024, 2, 29, 12, 30, 1, 0, time.UTC):       {"datetime", "second"},
		time.Date(2024, 2, 29, 12, 30, 1, 5e8, time.UTC):     {"half", "subsec"},
		time.Date(2024, 3, 1, 4, 30, 1, 123456789, time.UTC): {"zoned"},
		time.Date(2027, 1, 1, 3, 24, 43, 0, time.UTC):        {"default"},
	} {
		want(t, db, names, "select name from times where at = $1 order by name", at)
		for _, name := range names {
			want(t, db, []time.Time{at}, "select at from times where name = $1", name)
		}
		// A time is still stored as the same text, so old and new rows join, and collide in a unique index.
		want(t, db, []bool{true}, "select count(*) = 0 from times where at = $1 and as_text <> '' || $1", at)
	}
}

func TestReleasedShortenerKeepsItsData(t *testing.T) {
	db := openReleased(t)
	const ran = "this step has run, and would fail"
	if err := workers.Migrate(t.Context(), db, ran); !errors.Is(err, workers.ErrNewerSchema) {
		t.Errorf("one step: got %v", err)
	}
	if err := workers.Migrate(t.Context(), db, ran, ran, `
		create table new_users (id text primary key, email text not null unique, password_hash text not null, name text);
		insert into new_users select *, null from users; drop table users; alter table new_users rename to users`); err != nil {
		t.Fatal(err)
	}
	want(t, db, []int{3}, "select version from schema_version")
	want(t, db, []string{"ada@example.com go https://example.com/go 7", "ada@example.com nihon https://example.com/日本 0"},
		"select concat_ws(' ', email, code, url, clicks) from links join users on owner = users.id order by code")
	expiry := time.Date(2030, 1, 2, 3, 4, 5, 678901234, time.UTC)
	want(t, db, []string{"u1"}, "select owner from tokens where expires > $1", expiry.Add(-1))
	want(t, db, []string(nil), "select owner from tokens where expires > $1", expiry)

	err := loop.Run(context.Background(), func(c *loop.Task) error {
		hash, err := workers.QueryOne[string](c, db, "select password_hash from users").Await(c)
		if err != nil {
			return err
		}
		right, err := workers.VerifyPassword(c, "correct horse", hash).Await(c)
		if !right {
			t.Error("the password is refused")
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}
