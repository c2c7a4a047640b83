package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
)

func TestAGuardedRouteCannotSkipItsGuard(t *testing.T) {
	skip := api.RouteOptions(app.SkipMiddleware())
	bearer := func(r *api.Router) *api.Router { return api.Bearer(r, userKey, checkToken) }
	checkUser := func(_ *app.Ctx, user, _ string) (string, error) { return user, nil }
	for name, add := range map[string]func(*api.Router){
		"Bearer":            func(r *api.Router) { api.Get(bearer(r), "/x", ignore[api.None], skip) },
		"Basic":             func(r *api.Router) { api.Get(api.Basic(r, "realm", nil, checkUser), "/x", ignore[api.None], skip) },
		"an inner group":    func(r *api.Router) { api.Get(bearer(r).Group(""), "/x", ignore[api.None], skip) },
		"an option outside": func(r *api.Router) { api.Get(bearer(r.With(skip)), "/x", ignore[api.None]) },
		"a plain handler":   func(r *api.Router) { bearer(r).Handle("GET", "/x", func(*app.Ctx) error { return nil }, skip) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, `"GET /x"`) || !strings.Contains(got, "remove the option") {
					t.Errorf("got the panic %s, want the route and a remedy", got)
				}
			}()
			_, r := newAPI()
			add(r)
		})
	}

	t.Run("a route beside the guarded ones may skip middleware", func(t *testing.T) {
		a, r := newAPI()
		r.Use(func(app.Handler) app.Handler { return func(*app.Ctx) error { return app.Errorf(403, "no") } })
		api.Get(bearer(r), "/private", ignore[api.None])
		api.Get(r, "/public", ignore[api.None], skip)
		want(t, apptest.Start(t, a).Get("/public"), 204, "")
	})
}
