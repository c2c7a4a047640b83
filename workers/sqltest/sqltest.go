// Package sqltest gives each test an empty database, and removes it when the test ends.
//
// A SQLite database is a file in a temporary folder. A PostgreSQL database is a new schema on the
// server that DATABASE_URL names; without that variable, the test is skipped.
// Call these functions from the test's goroutine, not on the loop.
package sqltest

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/workers/postgres"
	"github.com/oneloop-go/oneloop/workers/sqlite"
)

// Each runs test twice, as the subtests "sqlite" and "postgres".
func Each(t *testing.T, test func(t *testing.T, db *sql.DB)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// SQLite returns a database in a temporary folder.
func SQLite(t testing.TB) *sql.DB {
	t.Helper()
	return open(t, sqlite.Open, filepath.Join(t.TempDir(), "test.db"))
}

// Postgres returns a database at [PostgresURL].
func Postgres(t testing.TB) *sql.DB {
	t.Helper()
	return open(t, postgres.Open, PostgresURL(t))
}

// PostgresURL returns the URL of a new schema at DATABASE_URL, and skips the test if that is not set.
func PostgresURL(t testing.TB) string {
	t.Helper()
	base := os.Getenv("DATABASE_URL")
	if base == "" {
		t.Skip("DATABASE_URL is not set")
	}
	u, err := url.Parse(base)
	if err != nil || u.Scheme == "" {
		t.Fatal("DATABASE_URL must be a postgres:// URL")
	}
	admin, schema := open(t, postgres.Open, base), "test_"+strings.ToLower(rand.Text())
	Exec(t, admin, "create schema "+schema)
	t.Cleanup(func() { Exec(t, admin, "drop schema "+schema+" cascade") })
	options := u.Query()
	options.Set("search_path", schema)
	u.RawQuery = strings.ReplaceAll(options.Encode(), "+", "%20")
	return u.String()
}

// Exec runs a statement that must succeed.
func Exec(t testing.TB, db *sql.DB, query string, args ...any) {
	t.Helper()
	if _, err := db.Exec(query, args...); err != nil {
		t.Fatalf("%s: %v", query, err)
	}
}

func open(t testing.TB, opener func(string) (*sql.DB, error), name string) *sql.DB {
	t.Helper()
	db, err := opener(name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return db
}
