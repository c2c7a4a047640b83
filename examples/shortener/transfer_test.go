package main

import (
	"io"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/internal/sqltest"
)

func TestAnExportImportsAgain(t *testing.T) {
	each(t, func(t *testing.T, r *rig, ada *apptest.Client) {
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
	each(t, func(t *testing.T, r *rig, ada *apptest.Client) {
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
	each(t, func(t *testing.T, r *rig, ada *apptest.Client) {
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
