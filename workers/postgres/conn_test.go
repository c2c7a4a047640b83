package postgres_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/postgres"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

func open(t *testing.T, url string) *sql.DB {
	t.Helper()
	db, err := postgres.Open(url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

// openThroughProxy returns a database with one connection. After mute, the server still hears the
// connections that are open by then, but its answers are lost.
func openThroughProxy(t *testing.T) (db *sql.DB, mute func()) {
	t.Helper()
	direct := sqltest.PostgresURL(t)
	config, err := pgconn.ParseConfig(direct)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var mutings atomic.Int64
	var relays sync.WaitGroup
	t.Cleanup(func() { listener.Close(); relays.Wait() })
	relay := func(client net.Conn, born int64) {
		defer client.Close()
		server, err := net.Dial(pgconn.NetworkAddress(config.Host, config.Port))
		if err != nil {
			return
		}
		relays.Go(func() { _, _ = io.Copy(server, client); server.Close() })
		_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
			if mutings.Load() > born {
				return len(data), nil
			}
			return client.Write(data)
		}), server)
	}
	relays.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			accepted, born := client, mutings.Load()
			relays.Go(func() { relay(accepted, born) })
		}
	})
	u, _ := url.Parse(direct) // PostgresURL has parsed it
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	u.Host, u.RawQuery = listener.Addr().String(), u.RawQuery+"&host="+host+"&port="+port
	db = open(t, u.String())
	db.SetMaxOpenConns(1)
	return db, func() { mutings.Add(1) }
}

func TestSilentServerFreesTheConnection(t *testing.T) {
	postgres.ShortenTimeouts(t)
	db, mute := openThroughProxy(t)
	sqltest.Exec(t, db, "create table log (n integer)")
	errJob := errors.New("the job failed")
	err := loop.Run(t.Context(), func(c *loop.Task) error {
		for n, tc := range []struct {
			returned, want error
			stored         int
		}{{errJob, errJob, 0}, {nil, workers.ErrOutcomeUnknown, 1}} {
			err := workers.DoTx(c, db, func(ctx context.Context, tx *sql.Tx) error {
				_, err := tx.ExecContext(ctx, "insert into log values ($1)", n)
				mute()
				return errors.Join(err, tc.returned)
			}).Err(c)
			if !errors.Is(err, tc.want) || errors.Is(err, context.Canceled) {
				t.Errorf("got %v, want %v", err, tc.want)
			}
			if stored, err := workers.QueryOne[int](c, db, "select count(*) from log").Await(c); stored != tc.stored || err != nil {
				t.Errorf("after %v: %d rows, %v", tc.want, stored, err)
			}
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestUnansweredWriteHasAnUnknownOutcome(t *testing.T) {
	db := sqltest.Postgres(t)
	sqltest.Exec(t, db, "create table log (n integer)")
	const hangUp = "select pg_terminate_backend(pg_backend_pid())::integer from pg_sleep(0)"
	for query, want := range map[string]bool{
		"insert into log " + hangUp:                  true,
		"insert into log " + hangUp + " returning n": true,
		"insert into log values (1 / 0) returning n": false,
	} {
		if _, err := db.Exec(query); err == nil || errors.Is(err, workers.ErrOutcomeUnknown) != want {
			t.Errorf("%s: got %v", query, err)
		}
	}
	if _, err := workers.ScanAll[int](t.Context(), db, hangUp); err == nil || errors.Is(err, workers.ErrOutcomeUnknown) {
		t.Errorf("a read: got %v", err)
	}
}

func TestStatementsOutliveAChangeOfType(t *testing.T) {
	url := sqltest.PostgresURL(t)
	db, replica := open(t, url), open(t, url)
	db.SetMaxOpenConns(1)
	sqltest.Exec(t, replica, "create table items (code integer)")
	const insert, find = "insert into items (code) values ($1)", "select * from items where code = $1"
	prepared, err := db.Prepare(find + " limit 1")
	if err != nil {
		t.Fatal(err)
	}
	defer prepared.Close()
	for _, tc := range []struct {
		change string
		code   any
	}{
		{"alter column code type integer", 1},
		{"alter column code type bigint", 1 << 40},
		{"alter column code type text", "oak"},
		{"alter column code type timestamptz using null", time.Unix(0, 0).UTC()},
		{"alter column code type uuid using null", "123e4567-e89b-12d3-a456-426614174000"},
		{"alter column code type varchar(9) using null", "elm"},
		{"add column name text", "ash"},
	} {
		sqltest.Exec(t, replica, "alter table items "+tc.change)
		sqltest.Exec(t, db, insert, tc.code)
		tx, err := db.Begin()
		if err != nil {
			t.Fatal(err)
		}
		inside, err := workers.ScanOne[workers.Row](t.Context(), tx, find, tc.code)
		err = errors.Join(err, tx.Commit())
		outside, errOutside := workers.ScanOne[workers.Row](t.Context(), db, find, tc.code)
		_, errPrepared := prepared.Exec(tc.code)
		if err := errors.Join(err, errOutside, errPrepared); err != nil {
			t.Fatalf("%s: %v", tc.change, err)
		}
		if want := fmt.Sprint(tc.code); fmt.Sprint(inside.Values[0]) != want || fmt.Sprint(outside.Values[0]) != want {
			t.Errorf("%s: got %v and %v", tc.change, inside, outside)
		}
	}
}

func TestAnArgumentFollowsAWiderColumn(t *testing.T) {
	postgres.ExpireCaches(t)
	db := sqltest.Postgres(t)
	db.SetMaxOpenConns(1)
	for _, change := range []string{"create table items (price real)", "truncate items; alter table items alter price type double precision"} {
		sqltest.Exec(t, db, change)
		sqltest.Exec(t, db, "insert into items values ($1)", 0.1)
	}
	if price, err := workers.ScanOne[float64](t.Context(), db, "select price from items"); price != 0.1 || err != nil {
		t.Errorf("got %v, %v", price, err)
	}
}

func TestAStatementThatRanIsNotRepeated(t *testing.T) {
	db := sqltest.Postgres(t)
	sqltest.Exec(t, db, "create sequence runs")
	if _, err := db.Exec("select nextval('runs') / $1", 0); err == nil {
		t.Error("a division by zero succeeded")
	}
	if runs, err := workers.ScanOne[int](t.Context(), db, "select last_value from runs"); runs != 1 || err != nil {
		t.Errorf("it ran %d times, %v", runs, err)
	}
}
