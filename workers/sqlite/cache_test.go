package sqlite_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

func TestCachedStatementsFollowTheSchema(t *testing.T) {
	db := sqltest.SQLite(t)
	sqltest.Exec(t, db, "create table t (a); insert into t values (1)")
	reader, err := db.Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	for _, step := range [][2]string{
		{"", "{[a] [1]}"},
		{"alter table t add column b default 2", "{[a b] [1 2]}"},
		{"drop table t", "no such table"},
		{"create table t (c boolean); insert into t values (1)", "{[c] [true]}"},
	} {
		sqltest.Exec(t, db, step[0]) // on another connection
		if got := fmt.Sprint(workers.ScanOne[workers.Row](t.Context(), reader, "select * from t;\n")); !strings.Contains(got, step[1]) {
			t.Errorf("after %q: got %s, want %s", step[0], got, step[1])
		}
	}
}

func TestOpenRowsOutlastOtherStatements(t *testing.T) {
	const query = "select $1 union all select $1 + 1"
	tx, err := sqltest.SQLite(t).Begin()
	if err != nil {
		t.Fatal(err)
	}
	defer tx.Rollback() //nolint:errcheck // Nothing was written.
	outer, err := tx.Query(query, 10)
	if err != nil {
		t.Fatal(err)
	}
	defer outer.Close()
	for want := 10; want < 12; want++ {
		for i := range 300 { // more than the cache holds
			for _, inner := range []string{query, fmt.Sprintf("select $1 -- %d", i)} {
				if got, err := workers.ScanOne[int](t.Context(), tx, inner, i); got != i || err != nil {
					t.Fatalf("%s: got %d, %v; want %d", inner, got, err, i)
				}
			}
		}
		var got int
		if !outer.Next() || outer.Scan(&got) != nil || got != want {
			t.Errorf("got %d, %v; want %d", got, outer.Err(), want)
		}
	}
}

func TestOneTextWithTimesInOtherPlaces(t *testing.T) {
	db, noon := sqltest.SQLite(t), time.Date(2024, 1, 2, 12, 0, 0, 0, time.UTC)
	db.SetMaxOpenConns(1)
	const text, query = "2024-01-02 12:00:00", "select (datetime('2024-01-02 12:00') = :a) + (datetime('2024-01-02 12:00') = :b)"
	for _, args := range [][]any{
		{sql.Named("a", text), sql.Named("b", text)},
		{sql.Named("a", noon), sql.Named("b", text)},
		{sql.Named("b", noon), sql.Named("a", text)},
		{sql.Named("a", text), sql.Named("b", noon)},
	} {
		want(t, db, []int{2}, query, args...)
	}
}

func TestLockWaitsEnd(t *testing.T) {
	db := sqltest.SQLite(t)
	sqltest.Exec(t, db, "create table t (n)")
	holder, err := db.Begin()
	if err != nil {
		t.Fatal(err)
	}
	defer holder.Rollback() //nolint:errcheck // Nothing was written.
	db.SetMaxOpenConns(2)
	sqltest.Exec(t, db, "pragma busy_timeout = 3600000")
	want(t, db, []int{3600000}, "pragma busy_timeout")
	for name, wait := range map[string]func(context.Context) error{
		"a write":       func(ctx context.Context) error { _, err := db.ExecContext(ctx, "insert into t values (1)"); return err },
		"a transaction": func(ctx context.Context) error { _, err := db.BeginTx(ctx, nil); return err },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		if err := wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got %v", name, err)
		}
		cancel()
	}
	sqltest.Exec(t, db, "pragma busy_timeout = 5")
	if _, err := db.Exec("insert into t values (1)"); err == nil || !strings.Contains(err.Error(), "locked") {
		t.Errorf("got %v", err)
	}
}
