package handlers

import (
	"net/http"

	"github.com/oneloop-go/oneloop/app"
)

// SecurityHeaders has browsers run only the app's own scripts, frame none of its pages, guess no
// content types and send other sites no referrer. Over TLS it also has them insist on HTTPS for a
// year.
//
// A header that a route or other middleware has set is left as it is. A 304 gets none, since they
// would replace the route's own in the browser's cache. It does not need the loop.
func SecurityHeaders() app.Middleware {
	return func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error {
			err := next(c)
			if err == nil && c.ResponseStatus() == http.StatusNotModified {
				return nil // its headers would replace the route's own in the browser's cache
			}
			offerHeader(c, "Content-Security-Policy", "default-src 'self'; base-uri 'self'; object-src 'none'; frame-ancestors 'none'")
			offerHeader(c, "X-Content-Type-Options", "nosniff")
			offerHeader(c, "X-Frame-Options", "DENY")
			offerHeader(c, "Referrer-Policy", "same-origin")
			if c.TLS() {
				offerHeader(c, "Strict-Transport-Security", "max-age=31536000")
			}
			return err
		}
	}
}

// offerHeader sets a response header, unless it has been set.
func offerHeader(c *app.Ctx, name, value string) {
	if c.ResponseHeader(name) == "" {
		c.AddHeader(name, value)
	}
}
