package workers_test

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"modernc.org/sqlite"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
	opener "github.com/oneloop-go/oneloop/workers/sqlite"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

// holdWriter keeps db's writes waiting until release is called.
func holdWriter(c loop.Context, db *sql.DB) (release func()) {
	gate := make(chan struct{})
	workers.DoTx(c, db, func(ctx context.Context, _ *sql.Tx) error { return gated(gate)(ctx) })
	return func() { close(gate) }
}

// onCommit leaves db one connection, whose commits call hook. A result of 1 fails the commit.
func onCommit(t *testing.T, db *sql.DB, hook func() int32) {
	t.Helper()
	db.SetMaxOpenConns(1)
	conn, err := db.Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	wantErr(t, "setting the hook", conn.Raw(func(raw any) error {
		raw.(interface{ RegisterCommitHook(sqlite.CommitHookFn) }).RegisterCommitHook(hook)
		return nil
	}), nil)
}

func wantLog(t *testing.T, c loop.Context, db *sql.DB, want ...int) {
	t.Helper()
	if got, err := workers.QueryAll[int](c, db, "select n from log order by rowid").Await(c); !slices.Equal(got, want) || err != nil {
		t.Errorf("the log has %v, %v; want %v", got, err, want)
	}
}

const insertLog = "insert into log values ($1)"

func withLog(t *testing.T, test func(c *loop.Task, db *sql.DB)) (failures []loop.Failure) {
	db := sqltest.SQLite(t)
	sqltest.Exec(t, db, "create table log (n)")
	failures = onLoop(t, func(c *loop.Task) { test(c, db) })
	if n := db.Stats().InUse; n > 0 {
		t.Errorf("%d connections are still in use", n)
	}
	return failures
}

func TestWaitingWritesShareACommit(t *testing.T) {
	for name, refused := range map[string]int{"that succeeds": 0, "that fails": 2} {
		t.Run(name, func(t *testing.T) {
			withLog(t, func(c *loop.Task, db *sql.DB) {
				const n = 600
				commits := 0
				onCommit(t, db, func() int32 {
					if commits++; commits == refused {
						return 1
					}
					return 0
				})
				release := holdWriter(c, db)
				var want []int
				var writes []loop.Waiter
				for i := range n {
					if want = append(want, i); i%2 == 0 {
						writes = append(writes, workers.Exec(c, db, insertLog, i))
					} else {
						writes = append(writes, workers.QueryOne[int](c, db, insertLog+" returning n", i))
					}
				}
				release()
				wantErr(t, "the writes", loop.Join(c, writes...), nil)
				if s := workers.Of(loop.Of(c)).IO.Stats(); s.Finished != n+1 || s.Failed+s.Canceled != 0 || s.Queued != 0 {
					t.Errorf("the statistics are %+v", s)
				}
				if wantLog(t, c, db, want...); commits < 4 || commits > n*3/4 {
					t.Errorf("%d writes took %d commits", n, commits)
				}
			})
		})
	}
}

func TestASlowOrCancelledWriteLeavesItsGroup(t *testing.T) {
	withLog(t, func(c *loop.Task, db *sql.DB) {
		release := holdWriter(c, db)
		leaver, leave := loop.WithCancel(c)
		slow, cancelSlow := loop.WithCancel(c)
		first, second := workers.Exec(c, db, insertLog, 1), workers.Exec(c, db, insertLog, 2)
		left := workers.Exec(leaver, db, insertLog, -1)
		endless := workers.Exec(slow, db, "insert into log "+endlessQuery)
		last := workers.Exec(c, db, insertLog, 3)
		leave()
		wantErr(t, "the write that left", left.Err(c), context.Canceled)
		release()
		wantErr(t, "the writes before the endless one", loop.Join(c, first, second), nil)
		wantLog(t, c, db, 1, 2)
		cancelSlow()
		wantErr(t, "the endless write", endless.Err(c), context.Canceled)
		wantErr(t, "the write after it", last.Err(c), nil)
		wantLog(t, c, db, 1, 2, 3)
	})
}

type panicky struct{}

func (*panicky) Scan(any) error { panic("boom") }

func TestAPanicInAGroupIsItsOwnWrites(t *testing.T) {
	failures := withLog(t, func(c *loop.Task, db *sql.DB) {
		release := holdWriter(c, db)
		first := workers.Exec(c, db, insertLog, 1)
		bad := workers.QueryOne[panicky](c, db, insertLog+" returning n", 2)
		last := workers.Exec(c, db, insertLog, 3)
		release()
		if _, ok := errors.AsType[*loop.PanicError](bad.Err(c)); !ok {
			t.Errorf("got %v", bad.Err(c))
		}
		wantErr(t, "the others", loop.Join(c, first, last), nil)
		wantLog(t, c, db, 1, 2, 3)
	})
	if len(failures) != 1 {
		t.Errorf("reported: %v", failures)
	}
}

func TestGroupedWritesEqualWritesOneAtATime(t *testing.T) {
	const schema = `create table t (id integer primary key, n unique);
		create table child (parent references t deferrable initially deferred);
		create table strict (n integer) strict;
		create table log (n);
		create trigger guard after insert on log begin
			select case new.n % 7 when 0 then raise(rollback, 'rollback') when 1 then raise(fail, 'fail') when 2 then raise(abort, 'abort') end;
		end`
	const dump = `select json_array((select json_group_array(id || ':' || n) from t), (select json_group_array(parent) from child),
		(select json_group_array(n) from strict), (select json_group_array(n) from log), (select * from pragma_user_version))`
	queries := []string{
		"insert into t values ($1, $2)",
		"insert or ignore into t values ($1, $2) returning id",
		"insert or fail into t values ($1 + 20, $1 + 20), ($2, $1)",
		"insert or rollback into t values ($1 + 40, $1 + 40), ($2, $1)",
		"insert or replace into t values ($1, $2), ('no number', 0)",
		"update t set n = n + $2 where id >= $1",
		"update t set n = -n where id = $1 returning n",
		"update t set n = n + 100 where id = $1 returning 'no number'",
		"with few as (select $1) delete from t where id in few or id > 20 + $2",
		"delete from child",
		"insert into child values ($1)",
		"insert into child values ($1) returning parent",
		"insert into strict values ($1), (iif($2 < 5, 'text', $2))",
		"insert into log values ($1), ($2)",
		"insert into log values ($1) returning n",
		"insert into strict values ($1); insert into t values ($1, $2)",
		"begin; insert into strict values ($2); commit",
		"pragma user_version = 7",
		"vacuum",
		"insert into missing values (1)",
	}
	run := func(seed uint64, together bool) (results []string) {
		db, random := sqltest.SQLite(t), rand.New(rand.NewPCG(seed, 0))
		db.SetMaxOpenConns(1)
		sqltest.Exec(t, db, "pragma synchronous = off;"+schema)
		onLoop(t, func(c *loop.Task) {
			var awaits []func()
			release := func() {}
			if together {
				release = holdWriter(c, db)
			}
			for range 300 {
				query, a, b := queries[random.IntN(len(queries))], random.IntN(15), random.IntN(15)
				if random.IntN(2) == 0 {
					query = "insert into strict values ($1)"
				}
				var p *loop.Promise[int64]
				if strings.Contains(query, "returning") {
					p = workers.QueryOne[int64](c, db, query, a, b)
				} else {
					p = workers.Exec(c, db, query, a, b)
				}
				await := func() {
					value, err := p.Await(c)
					results = append(results, fmt.Sprint(query, a, b, value, err))
				}
				if together {
					awaits = append(awaits, await)
				} else {
					await()
				}
			}
			release()
			for _, await := range awaits {
				await()
			}
			state, err := workers.QueryOne[string](c, db, dump).Await(c)
			wantErr(t, "the dump", err, nil)
			results = append(results, state)
		})
		return results
	}
	for seed := range uint64(5) {
		want, got := run(seed, false), run(seed, true)
		for i := range want {
			if got[i] != want[i] {
				t.Fatalf("seed %d, result %d:\n got %s\nwant %s", seed, i, got[i], want[i])
			}
		}
	}
}

const killedDatabase = "ONELOOP_TEST_KILLED_DATABASE"

// writeUntilKilled has 64 clients write three rows at a time, and prints the id of each write that
// is acknowledged. Every tenth fails at its last row.
func writeUntilKilled(t *testing.T, path string) {
	db, err := opener.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	onLoop(t, func(c *loop.Task) {
		next, _ := workers.QueryOne[int](c, db, "select coalesce(max(id), 0) from parts").Await(c)
		var clients []loop.Waiter
		end := time.Now().Add(time.Minute) // in case its parent has gone
		for range 64 {
			clients = append(clients, loop.Go(c, func(c *loop.Task) error {
				for time.Now().Before(end) {
					next++
					id := next
					if workers.Exec(c, db, "insert into parts values ($1, 1), ($1, 2), ($1, nullif($1 % 10, 0))", id).Err(c) == nil {
						fmt.Println(id)
					}
				}
				return nil
			}))
		}
		wantErr(t, "the clients", loop.Join(c, clients...), nil)
	})
}

func TestAcknowledgedWritesSurviveAKill(t *testing.T) {
	if path := os.Getenv(killedDatabase); path != "" {
		writeUntilKilled(t, path)
		return
	}
	path := filepath.Join(t.TempDir(), "killed.db")
	inspect := func(f func(db *sql.DB)) {
		db, err := opener.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		f(db)
	}
	inspect(func(db *sql.DB) { sqltest.Exec(t, db, "create table parts (id integer, part integer not null)") })
	var acknowledged []int
	for _, writes := range []int{1, 70, 200, 333} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), killedDatabase+"="+path)
		out, err := child.StdoutPipe()
		if err == nil {
			err = child.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		kill := sync.OnceValue(child.Process.Kill)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			id, err := strconv.Atoi(lines.Text())
			wantErr(t, "the child's output", err, nil)
			acknowledged = append(acknowledged, id)
			if writes--; writes <= 0 {
				wantErr(t, "killing the child", kill(), nil)
			}
		}
		if err := child.Wait(); err == nil || writes > 0 {
			t.Fatalf("the child ended by itself: %v", err)
		}
		inspect(func(db *sql.DB) {
			whole, err := workers.ScanAll[int](t.Context(), db, "select id from parts group by id having count(*) = 3 order by id")
			wantErr(t, "reading", err, nil)
			for _, id := range acknowledged {
				if _, found := slices.BinarySearch(whole, id); !found {
					t.Errorf("write %d was acknowledged, and is lost", id)
				}
			}
			if rows, _ := workers.ScanOne[int](t.Context(), db, "select count(*) from parts"); rows != 3*len(whole) {
				t.Errorf("%d whole writes left %d rows", len(whole), rows)
			}
			// A killed process loses nothing that the system has yet to write, so check that commits wait for the disk.
			if level, _ := workers.ScanOne[int](t.Context(), db, "pragma synchronous"); level != 2 {
				t.Errorf("synchronous is %d", level)
			}
		})
	}
}
