package sqlite_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/workers/sqlite"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestOpenTakesNamesLiterally(t *testing.T) {
	names := []string{"a b.db", "100%.db", "a%20b", "a#b", "a&b=c", "données 日本.db", "it's;"}
	if runtime.GOOS != "windows" {
		names = append(names, "a?mode=memory", "file:a.db", `a\b`)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			db, err := sqlite.Open(name)
			if err != nil {
				t.Fatal(err)
			}
			sqltest.Exec(t, db, "create table t (n)")
			db.Close()
			if files, err := os.ReadDir("."); err != nil || len(files) != 1 || files[0].Name() != name {
				t.Errorf("made %v, %v", files, err)
			}
		})
	}
}

func TestOpenSaysWhyItFails(t *testing.T) {
	dir := t.TempDir()
	notes := filepath.Join(dir, "notes.txt")
	if err := os.WriteFile(notes, []byte(strings.Repeat("some text\n", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"":                                 "give the path of a file",
		":memory:":                         "give the path of a file",
		filepath.Join(dir, "a\x00b"):       "NUL",
		filepath.Join(dir, "none", "a.db"): "unable to open",
		notes:                              "not a database",
	} {
		if _, err := sqlite.Open(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", path, err, want)
		}
	}
}

// These writers do not go through package workers, which would have them take turns.
func TestParallelWritersBesideAnOpenCursor(t *testing.T) {
	db := sqltest.SQLite(t)
	sqltest.Exec(t, db, "create table log (n); insert into log values (0), (0); create table counter (n); insert into counter values (0)")
	export, err := db.Query("select n from log")
	if err != nil || !export.Next() {
		t.Fatal(err)
	}
	defer export.Close()

	var writers sync.WaitGroup
	for i := range 30 {
		writers.Go(func() {
			if _, err := db.Exec("insert into log values ($1)", i); err != nil {
				t.Error(err)
			}
		})
		writers.Go(func() {
			if err := increment(db); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()

	var logged, counted int
	if err := db.QueryRow("select count(*), (select n from counter) from log").Scan(&logged, &counted); err != nil || logged != 32 || counted != 30 {
		t.Errorf("got %d rows and a count of %d, %v", logged, counted, err)
	}
	if !export.Next() || export.Next() || export.Err() != nil {
		t.Errorf("the cursor did not keep its snapshot: %v", export.Err())
	}
}

func increment(db *sql.DB) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It fails after a commit.
	var n int
	if err := tx.QueryRow("select n from counter").Scan(&n); err != nil {
		return err
	}
	if _, err := tx.Exec("update counter set n = $1", n+1); err != nil {
		return err
	}
	return tx.Commit()
}

// Each Open has connections of its own, which lock the file as those of another process would.
func TestOpenersOfANewFileTakeTurns(t *testing.T) {
	for range 60 {
		path := filepath.Join(t.TempDir(), "new.db")
		var openers sync.WaitGroup
		for range 3 {
			openers.Go(func() {
				db, err := sqlite.Open(path)
				if err != nil {
					t.Error(err)
					return
				}
				defer db.Close()
				want(t, db, []string{"wal"}, "pragma journal_mode")
			})
		}
		openers.Wait()
	}
}

func TestTransactionThatSQLiteEndsCommitsNothing(t *testing.T) {
	db := sqltest.SQLite(t)
	sqltest.Exec(t, db, `create table t (n unique); create trigger no_zero before insert on t when new.n = 0 begin select raise(rollback, 'zero'); end`)
	for _, ending := range []string{"insert or rollback into t values (1)", "insert into t values (0)", "rollback; insert into t values (3)", "commit"} {
		tx, err := db.Begin()
		if err != nil {
			t.Fatal(err)
		}
		insert, err := tx.Prepare("insert into t values ($1)")
		if err != nil {
			t.Fatal(err)
		}
		_, before := insert.Exec(1)
		_, ended := tx.Exec(ending)
		_, after := insert.Exec(2)
		insert.Close()
		if committed := tx.Commit(); before != nil || ended == nil || after == nil || committed == nil {
			t.Errorf("%s: got %v, %v, %v, %v", ending, before, ended, after, committed)
		}
		want(t, db, []int(nil), "select n from t")
	}
}
