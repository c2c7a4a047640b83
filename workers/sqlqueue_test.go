package workers_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"modernc.org/sqlite"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

// reached holds a function for each key, which the SQL function reached(key) calls. Its error fails the statement.
var reached sync.Map

func init() {
	sqlite.MustRegisterScalarFunction("reached", 1, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		f, _ := reached.Load(args[0])
		return int64(0), f.(func() error)()
	})
}

// onReach returns the key with which SQL calls f.
func onReach(t *testing.T, name string, f func() error) string {
	key := t.Name() + name
	reached.Store(key, f)
	t.Cleanup(func() { reached.Delete(key) })
	return key
}

func TestLongSQLiteReadsTakeTurnsAndLetQuickOnesPass(t *testing.T) {
	for name, query := range map[string]string{
		"before the first row": "with recursive n(i) as (select reached($1) union all select i + 1 from n) select max(i) from n",
		"after the first row":  "with recursive n(i) as (select reached($1) union all select i + 1 from n) select i from n where i < 1",
	} {
		t.Run(name, func(t *testing.T) {
			const readers = 20
			db, allBegun := sqltest.SQLite(t), make(chan struct{})
			var begun atomic.Int32
			key := onReach(t, "", func() error {
				if begun.Add(1) == readers {
					close(allBegun)
				}
				return nil
			})
			onLoop(t, func(c *loop.Task) {
				pools := workers.Of(loop.Of(c))
				pools.Configure(workers.Options{Workers: 1}, workers.Options{})
				inner, cancel := loop.WithCancel(c)
				var reads []*loop.Promise[[]int]
				for range readers {
					reads = append(reads, workers.QueryAll[int](inner, db, query, key))
				}
				wantErr(t, "waiting for the reads", workers.DoIO(c, gated(allBegun)).Err(c), nil)
				wantOne(t, c, db, 1, "select 1")
				if uses := pools.Budget(); len(uses) != 1 || uses[0].Kind != "sql" || uses[0].Running > 1 || uses[0].Time == 0 {
					t.Errorf("the budget's users are %+v", uses)
				}
				cancel()
				for _, read := range reads {
					wantErr(t, "a long read", read.Err(c), context.Canceled)
				}
				if s := pools.CPU.Stats(); s.Running+s.Queued > 0 {
					t.Errorf("%d shares are held and %d wanted", s.Running, s.Queued)
				}
			})
		})
	}
}

// A traced connector hides its driver's type, as a tracing library does.
type traced struct {
	inner driver.Driver
	name  string
}

func (d traced) Connect(context.Context) (driver.Conn, error) { return d.Open(d.name) }
func (d traced) Open(name string) (driver.Conn, error)        { return d.inner.Open(name) }
func (d traced) Driver() driver.Driver                        { return d }

func TestWrappedSQLiteHasOneWriter(t *testing.T) {
	db := sql.OpenDB(traced{&sqlite.Driver{}, filepath.Join(t.TempDir(), "a.db")}) // which never waits for a lock
	sqltest.Exec(t, db, "pragma journal_mode = wal; create table log (n)")
	onLoop(t, func(c *loop.Task) {
		var want []int
		for range 2 { // before it is known, and after
			var writes []loop.Waiter
			for range 20 {
				writes, want = append(writes, workers.Exec(c, db, "insert into log values ($1)", len(want))), append(want, len(want))
			}
			wantErr(t, "the writes", loop.Join(c, writes...), nil)
		}
		if got, err := workers.QueryAll[int](c, db, "select n from log order by rowid").Await(c); !slices.Equal(got, want) {
			t.Errorf("got %v, %v", got, err)
		}
	})
	db.Close()
	for closed, start := weak.Make(db), time.Now(); closed.Value() != nil; runtime.GC() {
		if time.Since(start) > 10*time.Second {
			t.Fatal("the closed database is kept alive")
		}
	}
}

func TestWrappedPostgresHasManyWriters(t *testing.T) {
	db := sql.OpenDB(traced{sqltest.Postgres(t).Driver(), sqltest.PostgresURL(t)})
	defer db.Close()
	onLoop(t, func(c *loop.Task) {
		second := make(chan struct{})
		wantErr(t, "transactions that overlap", loop.Join(c,
			workers.DoTx(c, db, func(ctx context.Context, _ *sql.Tx) error { return gated(second)(ctx) }),
			workers.DoTx(c, db, func(context.Context, *sql.Tx) error { close(second); return nil })), nil)
	})
}

func TestManyShortStatementsCanBeCancelled(t *testing.T) {
	db := sqltest.SQLite(t)
	ctx, cancel := context.WithCancel(t.Context())
	key := onReach(t, "", func() error { cancel(); return nil })
	_, err := db.ExecContext(ctx, "select reached($1);"+strings.Repeat("select 1, 2, 3, 4, 5, 6;", 1000)+"create table late (n)", key)
	wantErr(t, "the statements", err, context.Canceled)
	sqltest.Exec(t, db, "create table late (n)")
}

func TestLongSQLiteReadsLeaveTheWriterAConnection(t *testing.T) {
	withLog(t, func(c *loop.Task, db *sql.DB) {
		db.SetMaxOpenConns(2)
		inner, cancel := loop.WithCancel(c)
		reads := loop.All(c, workers.QueryAll[int](inner, db, endlessQuery), workers.QueryAll[int](inner, db, endlessQuery))
		for i := range 3 {
			wantErr(t, "a write", workers.Exec(c, db, insertLog, i).Err(c), nil)
		}
		cancel()
		wantErr(t, "the reads", reads.Err(c), context.Canceled)
	})
}
