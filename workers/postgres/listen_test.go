package postgres_test

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers/postgres"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

func TestListenDeliversInOrderAndReportsAGap(t *testing.T) {
	db, name := sqltest.Postgres(t), rand.Text()
	channel := `a "channel"; ` + name
	events := make(chan string, 8)
	want := func(want ...string) {
		t.Helper()
		for _, want := range want {
			if got := <-events; !strings.Contains(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}

	l := loop.New(loop.Options{})
	defer func() {
		if err := l.Close(context.Background()); err != nil {
			t.Error(err)
		}
	}()
	err := l.Do(l.Context(), func(c *loop.Task) error {
		return postgres.Listen(c, db, channel, func(c *loop.Task, payload string) {
			loop.MustHold(c, "heard")
			events <- payload
		}, func(_ *loop.Task, cause error) { events <- "missed: " + cause.Error() })
	})
	if err != nil {
		t.Fatal(err)
	}

	sqltest.Exec(t, db, "select pg_notify($1, 'one'), pg_notify($1 || 'x', 'other'), pg_notify($1, 'two')", channel)
	want("one", "two")
	sqltest.Exec(t, db, "select pg_terminate_backend(pid) from pg_stat_activity where query like 'listen %' || $1 || '%'", name)
	want("missed: ")
	sqltest.Exec(t, db, "select pg_notify($1, 'three')", channel)
	want("three")
}

func TestListenRefusesAnotherDatabase(t *testing.T) {
	db := sqltest.SQLite(t)
	err := loop.Run(t.Context(), func(c *loop.Task) error { return postgres.Listen(c, db, "news", nil, nil) })
	if err == nil || !strings.Contains(err.Error(), "not opened with pgx") {
		t.Errorf("got %v", err)
	}
}
