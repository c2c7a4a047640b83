package main

import (
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

func TestALinksLife(t *testing.T) {
	each(t, func(t *testing.T, r *fixture, ada *apptest.Client) {
		bob := r.user("bob@example.com")
		adas, bobs := r.subscribe("ada@example.com"), r.subscribe("bob@example.com")
		want(t, r.Get("/go"), 404, "")
		create(t, ada, "go")
		wantEvent(t, adas, `created {"code":"go"}`)
		wantRedirect(t, r, "/go", "https://example.com/go")
		wantEvent(t, adas, `clicked {"code":"go","count":1}`)

		for _, method := range []string{"GET", "PUT", "DELETE"} {
			want(t, bob.Do(method, "/links/go", Destination{"https://example.org"}), 404, "")
		}
		want(t, bob.Get("/links"), 200, `{"links":[]}`)
		want(t, bob.Get("/export"), 200, "[]")
		want(t, bob.Post("/links", fields{"code": "go", "url": "https://example.org"}), 409, "taken")
		want(t, ada.Get("/links/go"), 200, `{"code":"go","url":"https://example.com/go","clicks":1}`)

		want(t, ada.Do("PUT", "/links/go", Destination{"https://example.com/new"}), 200, "/new")
		wantRedirect(t, r, "/go", "https://example.com/new")
		want(t, ada.Do("DELETE", "/links/go", nil), 204, "")
		want(t, r.Get("/go"), 404, "")
		wantEvent(t, adas, `updated {"code":"go"}`)

		create(t, bob, "go")
		wantEvent(t, bobs, `created {"code":"go"}`) // and none of Ada's before it
		if err := r.Shutdown(); err != nil {
			t.Fatal(err)
		}
		wantNumber(t, r.db, "select clicks from links", 0) // Ada's last click is not Bob's
	})
}

func TestPagesAndRepeats(t *testing.T) {
	each(t, func(t *testing.T, r *fixture, ada *apptest.Client) {
		for _, code := range []string{"d", "b", "a", "c"} {
			create(t, ada, code)
		}
		want(t, ada.Get("/links?limit=2"), 200, `/b","clicks":0}],"next":"b"}`)
		want(t, ada.Do("DELETE", "/links/a", nil), 204, "") // shifts no later page
		if page := apptest.JSON[Page](ada.Get("/links?limit=2&after=b")); len(page.Links) != 2 || page.Links[0].Code != "c" || page.Next != "" {
			t.Errorf("the last page is %v", page)
		}

		keyed, body := ada.WithHeader("Idempotency-Key", "1"), Destination{"https://example.com"}
		first := want(t, keyed.Post("/links", body), 201, "")
		want(t, keyed.Post("/links", body), 201, first.Body)
		wantNumber(t, r.db, "select count(*) from links", 4)
		want(t, ada.Post("/links", body), 201, "")
		want(t, ada.Post("/links", body), 201, "")
		wantNumber(t, r.db, "select count(*) from links", 6)
	})
}

func TestBadInputIs422(t *testing.T) {
	each(t, func(t *testing.T, _ *fixture, ada *apptest.Client) {
		for _, url := range []string{"", "example.com", "//example.com", "javascript:alert(1)", "ftp://example.com", "https://", "https://example.com/#\x00"} {
			want(t, ada.Post("/links", Destination{url}), 422, `"url"`)
		}
		for _, code := range []string{"a/b", "..", "a\n", "login", strings.Repeat("a", 65)} {
			want(t, ada.Post("/links", fields{"code": code, "url": "https://example.com"}), 422, `"code"`)
		}
		want(t, ada.Get("/links?limit=201"), 422, `"limit"`)
		want(t, ada.Get("/links?after=%00"), 422, `"after"`)
	})
}

func TestNoCodeCanBeHiddenByARoute(t *testing.T) {
	r := start(t, sqltest.SQLite(t), false)
	paths := apptest.JSON[struct{ Paths fields }](want(t, r.Get("/openapi.json"), 200, `"/import"`)).Paths
	for _, path := range []string{"/docs", "/healthz", "/readyz", "/metrics"} {
		want(t, r.Get(path), 200, "")
		paths[path] = nil
	}
	for path := range paths {
		if name := strings.Split(path, "/")[1]; name != "{code}" && unreserved(name) {
			t.Errorf("%s is not reserved", name)
		}
	}
}
