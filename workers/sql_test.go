package workers_test

import (
	"context"
	"database/sql"
	"errors"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

const (
	insertAccount = "insert into accounts (id, owner_name) values ($1, $2)"
	// endlessQuery gives one row, and then searches for another for ever.
	endlessQuery = "with recursive n(i) as (select cast(0 as bigint) union all select i + 1 from n) select i from n where i < 1"
)

type account struct {
	ID        int
	OwnerName string
	Balance   int
}

// withAccounts runs test on a loop, for each database, with an empty table.
func withAccounts(t *testing.T, test func(t *testing.T, c *loop.Task, db *sql.DB)) {
	t.Helper()
	sqltest.Each(t, func(t *testing.T, db *sql.DB) {
		sqltest.Exec(t, db, "create table accounts (id integer primary key, owner_name text not null, balance integer not null default 0)")
		onLoop(t, func(c *loop.Task) { test(t, c, db) })
		// database/sql rolls back on a goroutine of its own if a transaction is cancelled as it begins.
		for start := time.Now(); db.Stats().InUse > 0; time.Sleep(time.Millisecond) {
			if time.Since(start) > 10*time.Second {
				t.Fatalf("%d connections are still in use", db.Stats().InUse)
			}
		}
	})
}

func wantOne[T comparable](t *testing.T, c loop.Context, db *sql.DB, want T, query string, args ...any) {
	t.Helper()
	if got, err := workers.QueryOne[T](c, db, query, args...).Await(c); got != want || err != nil {
		t.Errorf("%s: got %v, %v; want %v", query, got, err, want)
	}
}

func TestSQLStatements(t *testing.T) {
	withAccounts(t, func(t *testing.T, c *loop.Task, db *sql.DB) {
		const hostile = "'); drop table accounts; --"
		if n, err := workers.Exec(c, db, insertAccount+", (2, $3)", 1, "Ada", hostile).Await(c); n != 2 || err != nil {
			t.Errorf("Exec: got %d, %v", n, err)
		}
		wantOne(t, c, db, account{1, "Ada", 0}, "select * from accounts order by id")
		wantOne(t, c, db, 1, "select id from accounts where owner_name = $2 and id = $1 and id <= $1", 1, "Ada")
		wantOne(t, c, db, 3, insertAccount+" returning id", 3, "Grace")

		all, err := workers.QueryAll[account](c, db, "select * from accounts where id > $1 order by id", 1).Await(c)
		if want := []account{{2, hostile, 0}, {3, "Grace", 0}}; !slices.Equal(all, want) || err != nil {
			t.Errorf("QueryAll: got %v, %v", all, err)
		}
		const none = "select * from accounts where id < 0"
		wantErr(t, "QueryOne of no rows", workers.QueryOne[account](c, db, none).Err(c), sql.ErrNoRows)
		wantErr(t, "QueryAll of no rows", workers.QueryAll[account](c, db, none).Err(c), nil)
		if workers.Exec(c, db, insertAccount, 1, "again").Err(c) == nil {
			t.Error("a duplicate key was accepted")
		}
	})
}

func TestSQLReportsAFailedCommit(t *testing.T) {
	withAccounts(t, func(t *testing.T, c *loop.Task, db *sql.DB) {
		const orphan = "insert into cards values (7)"
		wantErr(t, "create", workers.Exec(c, db, "create table cards (account integer references accounts deferrable initially deferred)").Err(c), nil)
		for name, p := range map[string]*loop.Promise[int]{
			"QueryOne": workers.QueryOne[int](c, db, orphan+" returning account"),
			"Tx": workers.Tx(c, db, func(ctx context.Context, tx *sql.Tx) (int, error) {
				return workers.ScanOne[int](ctx, tx, orphan+" returning account")
			}),
		} {
			if got, err := p.Await(c); got != 0 || err == nil || !strings.Contains(strings.ToLower(err.Error()), "foreign key") {
				t.Errorf("%s: got %d, %v", name, got, err)
			}
		}
		wantOne(t, c, db, 0, "select count(*) from cards")
	})
}

// holdTx starts a transaction that has inserted account 1, and commits when release is called.
func holdTx(t *testing.T, c loop.Context, db *sql.DB) (release func()) {
	t.Helper()
	begun, gate := make(chan struct{}), make(chan struct{})
	held := workers.DoTx(c, db, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, insertAccount, 1, "held")
		close(begun)
		return errors.Join(err, gated(gate)(ctx))
	})
	wantErr(t, "waiting for the transaction", workers.DoIO(c, gated(begun)).Err(c), nil)
	return func() {
		close(gate)
		wantErr(t, "the held transaction", held.Err(c), nil)
	}
}

func TestSQLCopiesArguments(t *testing.T) {
	withAccounts(t, func(t *testing.T, c *loop.Task, db *sql.DB) {
		db.SetMaxOpenConns(1)
		release := holdTx(t, c, db)
		id, name := 2, sql.NullString{String: "before", Valid: true}
		args := []any{&id, &name}
		queued := workers.Exec(c, db, insertAccount, args...)
		id, name.String, args[0] = 3, "after", 4
		release()
		wantErr(t, "Exec", queued.Err(c), nil)
		wantOne(t, c, db, "before", "select owner_name from accounts where id = 2")
	})
}

func TestTxRollsBack(t *testing.T) {
	errJob := errors.New("no")
	panicked := func(err error) bool { _, ok := errors.AsType[*loop.PanicError](err); return ok }
	for name, tc := range map[string]struct {
		end func(cancel func()) error
		ok  func(error) bool
	}{
		"error":        {func(func()) error { return errJob }, func(err error) bool { return errors.Is(err, errJob) }},
		"panic":        {func(func()) error { panic("boom") }, panicked},
		"Goexit":       {func(func()) error { runtime.Goexit(); return nil }, panicked},
		"cancellation": {func(cancel func()) error { cancel(); return nil }, func(err error) bool { return errors.Is(err, context.Canceled) }},
	} {
		t.Run(name, func(t *testing.T) {
			withAccounts(t, func(t *testing.T, c *loop.Task, db *sql.DB) {
				db.SetMaxOpenConns(1)
				inner, cancel := loop.WithCancel(c)
				defer cancel()
				err := workers.DoTx(inner, db, func(ctx context.Context, tx *sql.Tx) error {
					if _, err := tx.ExecContext(ctx, insertAccount, 1, "Ada"); err != nil {
						return err
					}
					return tc.end(cancel)
				}).Err(c)
				if !tc.ok(err) {
					t.Errorf("got %v", err)
				}
				wantOne(t, c, db, 0, "select count(*) from accounts")
			})
		})
	}
}

// Each write is cancelled a little later than the last, so that some are cancelled as they commit.
func TestSQLWritesTellTheTruthWhenCancelled(t *testing.T) {
	withAccounts(t, func(t *testing.T, c *loop.Task, db *sql.DB) {
		var reported []int
		for id := range 150 {
			inner, cancel := loop.WithTimeout(c, time.Duration(id*id)*200*time.Nanosecond)
			var err error
			switch id % 3 {
			case 0:
				err = workers.Exec(inner, db, insertAccount, id, "").Err(inner)
			case 1:
				err = workers.QueryOne[int](inner, db, insertAccount+" returning id", id, "").Err(inner)
			default:
				err = workers.DoTx(inner, db, func(ctx context.Context, tx *sql.Tx) error {
					_, err := tx.ExecContext(ctx, insertAccount, id, "")
					return err
				}).Err(inner)
			}
			cancel()
			if err == nil {
				reported = append(reported, id)
			} else {
				wantErr(t, "a cancelled write", err, context.DeadlineExceeded)
			}
		}
		stored, err := workers.QueryAll[int](c, db, "select id from accounts order by id").Await(c)
		if err != nil || !slices.Equal(stored, reported) {
			t.Errorf("stored %v, %v\nreported %v", stored, err, reported)
		}
	})
}

func TestSQLInterruptsEndlessStatements(t *testing.T) {
	withAccounts(t, func(t *testing.T, c *loop.Task, db *sql.DB) {
		db.SetMaxOpenConns(1)
		for name, run := range map[string]func(loop.Context) error{
			"QueryAll": func(c loop.Context) error { return workers.QueryAll[int](c, db, endlessQuery).Err(c) },
			"Exec": func(c loop.Context) error {
				return workers.Exec(c, db, "insert into accounts select i, '', 0 from ("+endlessQuery+") as found").Err(c)
			},
		} {
			inner, cancel := loop.WithTimeout(c, 50*time.Millisecond)
			wantErr(t, name, run(inner), context.DeadlineExceeded)
			cancel()
			wantOne(t, c, db, 0, "select count(*) from accounts")
		}
	})
}

func TestSQLParallelWritesAllSucceed(t *testing.T) {
	withAccounts(t, func(t *testing.T, c *loop.Task, db *sql.DB) {
		var writes []loop.Waiter
		for id := range 30 {
			writes = append(writes, workers.Exec(c, db, insertAccount, id, "Exec"),
				workers.DoTx(c, db, func(ctx context.Context, tx *sql.Tx) error {
					if _, err := workers.ScanAll[account](ctx, tx, "select * from accounts"); err != nil {
						return err
					}
					_, err := tx.ExecContext(ctx, insertAccount, 100+id, "Tx")
					return err
				}))
		}
		wantErr(t, "the writes", loop.Join(c, writes...), nil)
		wantOne(t, c, db, 60, "select count(*) from accounts")
	})
}

func TestSQLJobsWaitWithoutWorkers(t *testing.T) {
	withAccounts(t, func(t *testing.T, c *loop.Task, db *sql.DB) {
		const backlog = 100
		pools := workers.Of(loop.Of(c))
		pools.Configure(workers.Options{}, workers.Options{Backlog: backlog})
		db.SetMaxOpenConns(1)
		release := holdTx(t, c, db)

		leaver, leave := loop.WithCancel(c)
		left := workers.Exec(leaver, db, insertAccount, -1, "left")
		var waiting []*loop.Promise[int64]
		for id := range backlog - 1 {
			waiting = append(waiting, workers.Exec(c, db, insertAccount, 2+id, "waited"))
		}
		wantErr(t, "a job past the backlog", workers.Exec(c, db, insertAccount, -2, "refused").Err(c), workers.ErrOverloaded)
		wantErr(t, "other I/O", workers.DoIO(c, nothing).Err(c), nil)
		if s := pools.IO.Stats(); s.Running != 1 || s.Queued != backlog {
			t.Errorf("the I/O pool has %d jobs running and %d queued", s.Running, s.Queued)
		}
		leave()
		wantErr(t, "a job cancelled in the line", left.Err(c), context.Canceled)

		release()
		wantErr(t, "the jobs that waited", loop.All(c, waiting...).Err(c), nil)
		wantOne(t, c, db, backlog, "select count(*) from accounts")
	})
}

func TestSQLReadsPassWaitingWriters(t *testing.T) {
	withAccounts(t, func(t *testing.T, c *loop.Task, db *sql.DB) {
		release := holdTx(t, c, db)
		var blocked []*loop.Promise[int64]
		for range 10 {
			blocked = append(blocked, workers.Exec(c, db, insertAccount+" on conflict do nothing", 1, "second"))
		}
		wantOne(t, c, db, 0, "select count(*) from accounts")
		release()
		wantErr(t, "the writers", loop.All(c, blocked...).Err(c), nil)
	})
}

func TestDriversAreOptional(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("go is not on PATH")
	}
	drivers := func(packages ...string) (found []string) {
		out, err := exec.Command("go", append([]string{"list", "-deps"}, packages...)...).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"modernc.org/", "github.com/jackc/"} {
			if strings.Contains(string(out), name) {
				found = append(found, name)
			}
		}
		return found
	}
	if found := drivers(".", "../app", "../streaming"); len(found) > 0 {
		t.Errorf("app, workers or streaming compiles %v", found)
	}
	for _, own := range []string{"./sqlite", "./postgres"} {
		if found := drivers(own); len(found) != 1 {
			t.Errorf("%s compiles %v", own, found)
		}
	}
}

func TestTxIsAllOrNothingAfterAnInterruptedStatement(t *testing.T) {
	const endless = "insert into accounts select i + 2, '', 0 from (" + endlessQuery + ") as found"
	withAccounts(t, func(t *testing.T, c *loop.Task, db *sql.DB) {
		for _, query := range []string{endless, endless + " returning id"} {
			err := workers.DoTx(c, db, func(ctx context.Context, tx *sql.Tx) error {
				if _, err := tx.ExecContext(ctx, insertAccount, 0, "debit"); err != nil {
					return err
				}
				brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
				defer cancel()
				if query == endless {
					_, _ = tx.ExecContext(brief, query)
				} else {
					_, _ = workers.ScanAll[int](brief, tx, query)
				}
				_, _ = tx.ExecContext(ctx, insertAccount, 1, "credit")
				return nil
			}).Err(c)
			if err == nil || errors.Is(err, workers.ErrOutcomeUnknown) {
				t.Errorf("got %v", err)
			}
			wantOne(t, c, db, 0, "select count(*) from accounts")
		}
	})
}

func TestExecCountsOnlyItsOwnRows(t *testing.T) {
	withAccounts(t, func(t *testing.T, c *loop.Task, db *sql.DB) {
		db.SetMaxOpenConns(1)
		for _, tc := range []struct {
			query string
			want  int64
		}{
			{"insert into accounts values (1, '', 0), (2, ';', 0), (3, '', 0)", 3},
			{"create table other (n integer)", 0},
			{"/* update */ create index by_n on other (n); -- insert", 0},
			{"-- first\n UPDATE accounts set balance = 1 where id < 3;", 2},
			{"with few as (select 1 as id) select id from few where id = 0", 0},
			{"with few as (select 1 as id) delete from accounts where id in (select id from few)", 1},
			{"update accounts set balance = 2; drop table other", 0},
			{"create table other (n integer); insert into other values (1)", 1},
			{"", 0},
		} {
			if got, err := workers.Exec(c, db, tc.query).Await(c); got != tc.want || err != nil {
				t.Errorf("%s: got %d, %v; want %d", tc.query, got, err, tc.want)
			}
		}
	})
}
