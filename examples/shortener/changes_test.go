package main

import (
	"crypto/rand"
	"testing"

	"github.com/oneloop-go/oneloop/workers/postgres"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

func TestReplicasShareChangesAndClicks(t *testing.T) {
	name := rand.Text()
	db, err := postgres.Open(sqltest.PostgresURL(t) + "&application_name=" + name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	one, two := start(t, db, true), start(t, db, true)
	one.app.Loop().StopTimers()
	two.app.Loop().StopTimers()
	ada := one.user("ada@example.com")
	feed := two.subscribe("ada@example.com")

	create(t, ada, "go")
	wantEvent(t, feed, `created {"code":"go"}`)
	wantRedirect(t, one, "/go", "https://example.com/go")
	wantRedirect(t, two, "/go", "https://example.com/go")
	one.onLoop(one.flush)
	two.onLoop(two.flush)
	wantEvent(t, feed, `clicked {"code":"go","count":1}`)
	wantEvent(t, feed, `clicked {"code":"go","count":2}`)

	want(t, ada.Do("PUT", "/links/go", Destination{"https://example.com/new"}), 200, "")
	wantEvent(t, feed, `updated {"code":"go"}`)
	wantRedirect(t, two, "/go", "https://example.com/new")

	// A change that nobody hears of stands in for one made while the connection was down.
	sqltest.Exec(t, db, "delete from links")
	wantRedirect(t, two, "/go", "https://example.com/new")
	sqltest.Exec(t, db, "select pg_terminate_backend(pid) from pg_stat_activity where application_name = $1 and query like 'listen %'", name)
	wantEvent(t, feed, "missed unknown")
	want(t, two.Get("/go"), 404, "")
}
