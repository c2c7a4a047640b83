package handlers_test

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
)

func TestRateLimitRefillsSteadily(t *testing.T) {
	fresh := func(next app.Handler) app.Handler {
		return handlers.RateLimit(handlers.RateLimitOptions{
			Requests: 6, Per: time.Minute, Burst: 2, Skip: func(c *app.Ctx) bool { return c.Query("skip") != "" },
		})(next)
	}
	eitherSide(t, fresh, func(t *testing.T, a *app.App) {
		a.Get("/", hello)
		client := apptest.Start(t, a)
		for range 2 {
			want(t, client.Get("/"), 200)
			want(t, client.Get("/"), 200)
			want(t, client.Get("/"), 429, "Retry-After", "10", "Content-Type", "application/problem+json")
			want(t, client.Get("/?skip=1"), 200)
			time.Sleep(9500 * time.Millisecond)
			want(t, client.Get("/"), 429, "Retry-After", "1")
			time.Sleep(500 * time.Millisecond)
			want(t, client.Get("/"), 200)
			want(t, client.Get("/"), 429)
			time.Sleep(time.Hour) // saves up no more than the burst
		}
	})
}

func TestRateLimitTellsClientsApart(t *testing.T) {
	a := quietApp()
	a.UseOffLoop(handlers.TrustProxies("127.0.0.1"), handlers.RateLimit(handlers.RateLimitOptions{Requests: 1, Per: time.Hour}))
	a.Get("/", hello)
	client := apptest.Start(t, a)
	from := func(addr string) *apptest.Response { return client.WithHeader("X-Forwarded-For", addr).Get("/") }
	for _, first := range []string{"192.0.2.1", "192.0.2.2", "2001:db8:0:1::1", "2001:db8:0:2::1"} {
		want(t, from(first), 200)
	}
	for _, again := range []string{"::ffff:192.0.2.1", "2001:db8:0:1:ffff::2"} {
		want(t, from(again), 429)
	}
}

func TestRateLimitOutlastsAFloodOfKeys(t *testing.T) {
	for _, burst := range []int{1, 3} {
		synctest.Test(t, func(t *testing.T) {
			a := quietApp()
			a.UseOffLoop(handlers.RateLimit(handlers.RateLimitOptions{
				Requests: burst, Per: time.Hour, Clients: 32, Key: func(c *app.Ctx) string { return c.RawQuery() },
			}))
			a.Get("/", hello)
			client := apptest.Start(t, a)
			spend := func(key string) {
				for range burst {
					want(t, client.Get("/?"+key), 200)
				}
				want(t, client.Get("/?"+key), 429)
			}
			spend("limited")
			for i := range 500 {
				time.Sleep(time.Millisecond)
				want(t, client.Get("/?"+strconv.Itoa(i)), 200)
			}
			want(t, client.Get("/?limited"), 429)
			spend("newcomer")
		})
	}
}

func TestRateLimitRefusesMistakes(t *testing.T) {
	wantPanic(t, "Requests is 0", func() { handlers.RateLimit(handlers.RateLimitOptions{}) })
	wantPanic(t, "Per is 60ns", func() { handlers.RateLimit(handlers.RateLimitOptions{Requests: 1, Per: 60}) })
}
