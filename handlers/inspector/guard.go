package inspector

import (
	"net/http"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/handlers"
)

// sameSite guards what changes state. An auth check is not enough for that, since a browser adds
// its user's credentials to a request that another site has made.
func sameSite(next app.Handler) app.Handler {
	return func(c *app.Ctx) error {
		if handlers.CrossSite(c) {
			return app.Errorf(http.StatusForbidden, "another site may not control the inspector")
		}
		return next(c)
	}
}

// private keeps answers out of caches and out of other sites' pages.
func private(next app.Handler) app.Handler {
	return func(c *app.Ctx) error {
		c.SetHeader("Cache-Control", "no-store")
		c.SetHeader("X-Content-Type-Options", "nosniff")
		c.SetHeader("Cross-Origin-Resource-Policy", "same-origin")
		return next(c)
	}
}
