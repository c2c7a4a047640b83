package api

import (
	"net/http"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/handlers"
)

// Bearer returns a router inside r whose routes are guarded by [handlers.BearerAuth], and
// documented as needing a token. Handlers find what check returned under key.
//
// Adding a route to it with [app.SkipMiddleware] panics, since that would leave the route open.
func Bearer[T any](r *Router, key *app.Key[T], check func(c *app.Ctx, token string) (T, error)) *Router {
	return r.guarded("bearer", handlers.BearerAuth(key, check))
}

// Basic is [Bearer] for [handlers.BasicAuth].
func Basic[T any](r *Router, realm string, key *app.Key[T], check func(c *app.Ctx, user, password string) (T, error)) *Router {
	return r.guarded("basic", handlers.BasicAuth(realm, key, check))
}

func (r *Router) guarded(scheme string, guard app.Middleware) *Router {
	required := app.RequireMiddleware("that would skip the check of api.Bearer or api.Basic; " +
		"remove the option, or add a public route to a router outside that one")
	return r.Group("", guard).With(Errors(http.StatusUnauthorized), RouteOptions(required), func(op *operation) {
		op.schemes = append(op.schemes, scheme)
	})
}
