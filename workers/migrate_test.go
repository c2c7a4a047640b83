package workers_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

func TestMigrate(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db *sql.DB) {
		const first, second = "create table runs (step integer); insert into runs values (1)", "insert into runs values (2)"
		wantRuns := func(when string, want ...int) {
			t.Helper()
			got, err := workers.ScanAll[int](t.Context(), db, "select step from runs order by step")
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s: the steps that ran are %v (%v), want %v", when, got, err, want)
			}
		}
		atOnce := func(steps ...string) {
			var replicas sync.WaitGroup
			for range 6 {
				replicas.Go(func() {
					if err := workers.Migrate(t.Context(), db, steps...); err != nil {
						t.Error(err)
					}
				})
			}
			replicas.Wait()
		}

		atOnce(first)
		wantRuns("on an empty database", 1)
		if err := workers.Migrate(t.Context(), db, first, second, "nonsense"); err == nil || !strings.Contains(err.Error(), "step 3") {
			t.Errorf("a bad step gave %v", err)
		}
		wantRuns("after a bad step", 1)
		atOnce(first, second)
		wantRuns("after an upgrade", 1, 2)
		if err := workers.Migrate(t.Context(), db, first); !errors.Is(err, workers.ErrNewerSchema) {
			t.Errorf("an older program got %v", err)
		}
		atOnce(first, second)
		wantRuns("after an older program", 1, 2)
	})
}

const notesSchema = `
	create table users (id integer primary key, name text);
	create table notes (id integer primary key, owner integer references users on delete %s);
	insert into users values (1, 'Ada'), (2, 'Grace'), (3, 'Edsger'), (4, 'Barbara');
	insert into notes values (1, 1), (2, 2), (3, 3), (4, 4)`

const rebuildUsers = `
	create table new_users (id integer primary key, name text not null);
	insert into new_users select id, name from users;
	DROP /* the old one */ TABLE users;
	alter table new_users rename to users`

func mustMigrate(t *testing.T, db *sql.DB, steps ...string) {
	t.Helper()
	if err := workers.Migrate(t.Context(), db, steps...); err != nil {
		t.Fatalf("%v, in %q", err, steps)
	}
}

// Random steps are released in random groups, and the rows are compared with a model's.
func TestMigrateChangesOnlyTheRowsThatItsStepsDo(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for round := range 30 {
		db, action := sqltest.SQLite(t), []string{"cascade", "set null", "restrict"}[round%3]
		db.SetMaxOpenConns(1)
		steps, notes := []string{fmt.Sprintf(notesSchema, action)}, []string{"1:1", "2:2", "3:3", "4:4"}
		for range 6 {
			id := 1 + r.IntN(4)
			switch kind := r.IntN(4); {
			case kind == 0 && action != "restrict": // the id is used again, so no key would look broken
				steps = append(steps, fmt.Sprintf("delete from users where id = %d; insert into users values (%[1]d, 'new')", id))
				if i := slices.Index(notes, fmt.Sprintf("%d:%[1]d", id)); i >= 0 && action == "cascade" {
					notes = slices.Delete(notes, i, i+1)
				} else if i >= 0 {
					notes[i] = fmt.Sprintf("%d:", id)
				}
			case kind == 1:
				steps = append(steps, "create table copy (id integer primary key, owner integer references users on delete "+action+
					"); insert into copy select * from notes; drop table notes; alter table copy rename to notes")
			default:
				steps = append(steps, rebuildUsers)
			}
			if r.IntN(3) == 0 {
				mustMigrate(t, db, steps...)
			}
		}
		mustMigrate(t, db, steps...)
		wantScan(t, db, append([]string(nil), notes...), "select concat(id, ':', owner) from notes order by id")
		wantScan(t, db, []bool{true}, "pragma foreign_keys")
	}
}

func TestMigrateRefusesToBreakAForeignKey(t *testing.T) {
	db, first := sqltest.SQLite(t), fmt.Sprintf(notesSchema, "cascade")
	db.SetMaxOpenConns(1)
	mustMigrate(t, db, first)
	sqltest.Exec(t, db, "pragma foreign_keys = off; insert into notes values (5, 5); pragma foreign_keys = on")
	for _, lossy := range []string{"drop table users", strings.Replace(rebuildUsers, "from users", "from users where id > 1", 1)} {
		err := workers.Migrate(t.Context(), db, first, "create table more (n)", lossy)
		if err == nil || !strings.Contains(err.Error(), `rows of "notes" would break its foreign key to "users"`) {
			t.Errorf("%s: got %v", lossy, err)
		}
		wantScan(t, db, []string{"1 4 5 1"}, `select concat_ws(' ', version, (select count(*) from users), (select count(*) from notes), foreign_keys)
			from schema_version, pragma_foreign_keys`)
	}
	mustMigrate(t, db, first, rebuildUsers) // note 5 had no owner before
}

func TestMigrateRunsTogetherWhatPassesApart(t *testing.T) {
	db := sqltest.Postgres(t)
	mustMigrate(t, db,
		"create type mood as enum ('ok'); create table days (id integer primary key, mood mood, after integer references days deferrable initially deferred)",
		"alter type mood add value 'glad'",
		"insert into days values (1, 'glad', 1)",
		"alter table days add column note text",
		"alter type mood add value 'sad'",
		"insert into days values (2, 'sad', 1)")
	wantScan(t, db, []string{"glad", "sad"}, "select mood from days order by id")
	wantScan(t, db, []int{6}, "select version from schema_version")
}

func TestMigrateLetsReadsPassWhileItWaits(t *testing.T) {
	db := sqltest.Postgres(t)
	steps := []string{"create table users (id integer)", "alter table users add column name text"}
	mustMigrate(t, db, steps[0])
	export, err := db.Begin()
	if err != nil {
		t.Fatal(err)
	}
	defer export.Rollback() //nolint:errcheck // It fails after a commit.
	if _, err := export.Exec("select * from users"); err != nil {
		t.Fatal(err)
	}

	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	wantErr(t, "a migration that is given up on", workers.Migrate(brief, db, steps...), context.DeadlineExceeded)

	migrated := make(chan error, 1)
	go func() { migrated <- workers.Migrate(t.Context(), db, steps...) }()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	for waiting := false; !waiting && err == nil; { // PostgreSQL announces nothing
		waiting, err = workers.ScanOne[bool](ctx, db, "select count(*) > 0 from pg_locks where relation = 'users'::regclass and not granted")
	}
	_, err = workers.ScanAll[int](ctx, db, "select id from users")
	wantErr(t, "a read behind the migration", err, nil)
	wantErr(t, "the export", export.Commit(), nil)
	wantErr(t, "the migration", <-migrated, nil)
	wantScan(t, db, []int{0}, "select count(name) from users")
}
