package main

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

func TestSignupAndLogin(t *testing.T) {
	each(t, func(t *testing.T, r *fixture, _ *apptest.Client) {
		hashes := func() int64 { return workers.Of(r.app.Loop()).CPU.Stats().Finished }
		for email, signup := range map[string]int{"ada@example.com": 409, "nobody@example.com": 201} {
			before := hashes()
			want(t, r.Post("/login", Credentials{email, "wrong horse"}), 401, "the credentials were not accepted")
			want(t, r.Post("/signup", Credentials{email, "another horse"}), signup, "email")
			if n := hashes() - before; n != 2 {
				t.Errorf("%s cost %d hashes, want 2", email, n)
			}
		}
		wantNumber(t, r.db, "select count(*) from users where password_hash like '$argon2id$%'", 2)
		want(t, r.Post("/login", Credentials{"ada@example.com", "another horse"}), 401, "")
		want(t, r.Post("/login", Credentials{"Ada@Example.com", password}), 200, "token")

		for tries := 0; r.Post("/login", nil).Status != 429; tries++ {
			if tries == 10 {
				t.Fatal("login has no rate limit")
			}
		}
	})
}

func TestTokensAreHashedAndEnd(t *testing.T) {
	each(t, func(t *testing.T, r *fixture, _ *apptest.Client) {
		want(t, r.Get("/links"), 401, "")
		sqltest.Exec(t, r.db, "delete from tokens")
		session := apptest.JSON[Session](want(t, r.Post("/login", Credentials{"ada@example.com", password}), 200, ""))
		ada := r.WithHeader("Authorization", "Bearer "+session.Token)
		stored, err := workers.ScanOne[string](t.Context(), r.db, "select hash from tokens")
		if err != nil {
			t.Fatal(err)
		}
		want(t, r.WithHeader("Authorization", "Bearer "+stored).Get("/links"), 401, "")

		r.onLoop(r.dropExpiredTokens)
		want(t, ada.Get("/links"), 200, `{"links":[]}`)
		sqltest.Exec(t, r.db, "update tokens set expires = $1", time.Now().UTC().Add(-time.Second))
		want(t, ada.Get("/links"), 401, "")
		r.onLoop(r.dropExpiredTokens)
		wantNumber(t, r.db, "select count(*) from tokens", 0)

		bob := r.user("bob@example.com")
		want(t, bob.Post("/logout", nil), 204, "")
		want(t, bob.Get("/links"), 401, "")
	})
}

func TestEvery401NamesAScheme(t *testing.T) {
	each(t, func(t *testing.T, r *fixture, _ *apptest.Client) {
		refusals := []*apptest.Response{
			r.Post("/login", Credentials{"ada@example.com", "wrong horse"}),
			r.Post("/login", Credentials{"nobody@example.com", password}),
		}
		for _, c := range []*apptest.Client{r.Client, r.WithHeader("Authorization", "Bearer wrong"), r.WithHeader("Authorization", "Basic YTpi")} {
			refusals = append(refusals, c.Post("/logout", nil), c.Post("/links", nil), c.Get("/links"), c.Get("/links/a"),
				c.Do("PUT", "/links/a", nil), c.Do("DELETE", "/links/a", nil), c.Get("/export"), c.Get("/events"), c.Post("/import", nil))
		}
		for i, res := range refusals {
			if got := res.Header.Get("WWW-Authenticate"); res.Status != 401 || !strings.HasPrefix(got, "Bearer") {
				t.Errorf("request %d: got %v, with the challenge %q", i, res, got)
			}
		}
	})
}

func TestOverloadAtLoginIs503(t *testing.T) {
	each(t, func(t *testing.T, r *fixture, _ *apptest.Client) {
		gate, open := context.WithCancel(t.Context())
		started := make(chan struct{})
		r.onLoop(func(c *loop.Task) error {
			workers.DoCPU(c, func(context.Context) error { close(started); <-gate.Done(); return nil })
			return nil
		})
		<-started
		// With the only worker busy, these fill the route's queue, and the one too many is answered first.
		backlog := r.app.Config().JobBacklog
		answers := make(chan *apptest.Response, backlog+1)
		var clients sync.WaitGroup
		defer clients.Wait()
		defer open()
		for range backlog + 1 {
			clients.Go(func() { answers <- r.Post("/login", Credentials{"ada@example.com", password}) })
		}
		for _, res := range []*apptest.Response{<-answers, r.Post("/login", Credentials{"nobody@example.com", password})} {
			if want(t, res, 503, "").Header.Get("Retry-After") == "" {
				t.Error("the 503 has no Retry-After")
			}
		}
		open()
		for range backlog {
			want(t, <-answers, 200, "token")
		}
	})
}
