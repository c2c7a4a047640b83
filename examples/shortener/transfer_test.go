package main

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

func TestAnExportImportsAgain(t *testing.T) {
	each(t, func(t *testing.T, r *fixture, ada *apptest.Client) {
		want(t, ada.Post("/import", `[{"code":"-x","url":"https://example.com/?a=\"1\",é","clicks":7},
			{"code":"007","url":"http://example.com"},{"url":"http://example.org"}]`), 201, `{"links":3}`)
		before := want(t, ada.Get("/links"), 200, `"clicks":7`).Body
		for _, format := range []string{"text/csv", "application/x-ndjson", "application/json"} {
			file := want(t, ada.WithHeader("Accept", format).Get("/export"), 200, "").Body
			sqltest.Exec(t, r.db, "delete from links")
			want(t, ada.WithHeader("Content-Type", format).Post("/import", file), 201, `{"links":3}`)
			want(t, ada.Get("/links"), 200, before)
		}
	})
}

func TestAFailedImportLeavesNothing(t *testing.T) {
	each(t, func(t *testing.T, r *fixture, ada *apptest.Client) {
		create(t, ada, "taken")
		good := "code,url\nfirst,https://example.com\n" + strings.Repeat(",https://example.com\n", 1100)
		for last, status := range map[string]int{
			"taken,https://example.com": 409,
			"first,https://example.com": 409,
			"login,https://example.com": 422,
			"last,javascript:alert(1)":  422,
			`last,"https://exam`:        400,
		} {
			want(t, ada.WithHeader("Content-Type", "text/csv").Post("/import", good+last), status, "row 1102")
			wantNumber(t, r.db, "select count(*) from links", 1)
		}
	})
}

func TestASlowUploadBlocksNoOtherWrite(t *testing.T) {
	each(t, func(t *testing.T, r *fixture, ada *apptest.Client) {
		body, sender := io.Pipe()
		defer sender.Close()
		answer := make(chan *apptest.Response, 1)
		go func() { answer <- ada.WithHeader("Content-Type", "text/csv").Post("/import", body) }()
		// More than the buffers on the way hold, so the app has taken in rows when this returns.
		rows := "code,url\nmine,https://example.com\n" + strings.Repeat(",https://example.com/"+strings.Repeat("x", 1000)+"\n", 1100)
		if _, err := io.WriteString(sender, rows); err != nil {
			t.Fatal(err)
		}

		create(t, ada, "mine") // would wait for a lock on the database, or on that code
		want(t, ada.Do("DELETE", "/links/mine", nil), 204, "")
		wantNumber(t, r.db, "select count(*) from links", 0)

		sender.Close()
		want(t, <-answer, 201, `{"links":1101}`)
		wantRedirect(t, r, "/mine", "https://example.com")
	})
}

func TestOfTwoImportsThatDeadlockOneWins(t *testing.T) {
	r := start(t, sqltest.Postgres(t), true)
	ada := r.user("ada@example.com").WithHeader("Content-Type", "text/csv")
	gate, err := r.db.Begin() // holds each import at its second row
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = gate.Rollback() }()
	pid, err := workers.ScanOne[int](t.Context(), gate, `with held as (
		insert into links select code, id, code, '' from users, unnest(array['one', 'two']) code) select pg_backend_pid()`)
	if err != nil {
		t.Fatal(err)
	}
	answers := make(chan *apptest.Response, 2)
	for _, codes := range []string{"a one b ", "b two a "} {
		go func() {
			answers <- ada.Post("/import", "code,url\n"+strings.ReplaceAll(codes, " ", ",https://example.com\n"))
		}()
	}
	for waiting := 0; waiting < 2 && len(answers) == 0; time.Sleep(10 * time.Millisecond) {
		waiting, err = workers.ScanOne[int](t.Context(), r.db, "select count(*) from pg_stat_activity where $1 = any(pg_blocking_pids(pid))", pid)
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := gate.Rollback(); err != nil {
		t.Fatal(err)
	}
	won, lost := <-answers, <-answers
	if lost.Status == 201 {
		won, lost = lost, won
	}
	want(t, won, 201, `{"links":3}`)
	want(t, lost, 409, "row 3")
	wantNumber(t, r.db, "select count(*) from links", 3)
}
