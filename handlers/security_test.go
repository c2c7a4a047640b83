package handlers_test

import (
	"testing"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
)

func TestSecurityHeadersYieldToARoutesOwn(t *testing.T) {
	eitherSide(t, handlers.SecurityHeaders(), func(t *testing.T, a *app.App) {
		const policy = "Content-Security-Policy"
		a.Get("/own", func(c *app.Ctx) error { c.AddHeader(policy, "default-src *"); return hello(c) })
		a.Get("/cached", func(c *app.Ctx) error { return c.Status(304) })
		client := apptest.Start(t, a)
		want(t, client.Get("/missing"), 404, policy, "default-src 'self'; base-uri 'self'; object-src 'none'; frame-ancestors 'none'",
			"X-Content-Type-Options", "nosniff", "Referrer-Policy", "same-origin", "Strict-Transport-Security", "")
		want(t, client.Get("/own"), 200, policy, "default-src *", "X-Frame-Options", "DENY")
		want(t, client.Get("/cached"), 304, policy, "")
	})
}
