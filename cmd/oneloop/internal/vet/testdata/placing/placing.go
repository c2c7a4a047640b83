// Package placing has each way of putting a function on the loop, or off it.
package placing

import (
	"context"
	"database/sql"
	"net/http"
	"sync"
	"time"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/handlers"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
)

func nap() error { time.Sleep(1); return nil }

type none = api.None

func on(a *app.App, r *api.Router) {
	nap()
	a.Get("/", func(*app.Ctx) error { return nap() })                                                       // want `blocks`
	a.Group("/g").Handle("GET", "/", func(*app.Ctx) error { return nap() })                                 // want `blocks`
	api.Get(r, "/", func(*app.Ctx, none) (none, error) { return none{}, nap() })                            // want `blocks`
	api.Bearer(r, nil, func(*app.Ctx, string) (int, error) { return 0, nap() })                             // want `blocks`
	a.Use(handlers.BearerAuth(nil, func(*app.Ctx, string) (int, error) { return 0, nap() }))                // want `blocks`
	a.Use(handlers.RateLimit(handlers.RateLimitOptions{Skip: func(*app.Ctx) bool { return nap() == nil }})) // want `blocks`
	a.OnStart(func(*loop.Task) error { return nap() })                                                      // want `blocks`
	a.OnShutdown(func(*loop.Task) error { return nap() })                                                   // want `blocks`
	a.Every("", 1, func(*loop.Task) error { return nap() })                                                 // want `blocks`
	a.Use(middleware, configured(1))
}

func middleware(next app.Handler) app.Handler {
	nap()
	return func(c *app.Ctx) error {
		nap() // want `blocks`
		return next(c)
	}
}

func configured(int) app.Middleware {
	nap()
	return func(next app.Handler) app.Handler {
		nap()
		return func(c *app.Ctx) error {
			nap() // want `blocks`
			return next(c)
		}
	}
}

func tasks(c *app.Ctx) error {
	p := loop.Async(c, func(*loop.Task) (int, error) { return 0, nap() })   // want `blocks`
	loop.Then(c, p, func(*loop.Task, int) (int, error) { return 0, nap() }) // want `blocks`
	loop.After(c, 1, func(*loop.Task) { nap() })                            // want `blocks`
	loop.FromCallback(c, func(func(error, int)) { nap() })                  // want `blocks`
	c.OnEnd(func(*loop.Task, app.Result) { nap() })                         // want `blocks`
	rows := streaming.State(func(func(int) bool) { nap() })                 // want `blocks`
	rows = rows.Filter(func(int) bool { return nap() == nil })              // want `blocks`
	streaming.Map(rows, func(int) (int, error) { return 0, nap() })         // want `blocks`
	go func() {
		nap()
		loop.Post(c, func(*loop.Task) { nap() }) // want `blocks`
	}()
	return nil
}

func jobs(c *app.Ctx, db *sql.DB, group *sync.WaitGroup, given streaming.Source[int]) error {
	workers.IO(c, func(context.Context) (int, error) { return 0, nap() })
	workers.DoTx(c, db, func(context.Context, *sql.Tx) error { return withRequest(c) })
	go nap()
	group.Go(func() { nap() })
	time.AfterFunc(1, func() { nap() })
	c.OnEndOffLoop(func(app.Result) { nap() })
	rows := streaming.Generate(func(context.Context, func(int) error) error { return nap() })
	streaming.Map(rows, func(int) (int, error) { return 0, nap() })
	streaming.Map(given, func(int) (int, error) { return 0, withRequestToo(c) })
	return offload(c, nap)
}

func withRequest(*app.Ctx) error    { return nap() }
func withRequestToo(*app.Ctx) error { return nap() }

func offload(c loop.Context, f func() error) error {
	return workers.DoIO(c, func(context.Context) error { return f() }).Err(c)
}

func off(a *app.App, r *api.Router, db *sql.DB) {
	a.Get("/", offHandler, app.MaxBody(1), app.OffLoop(offMiddleware))
	options := []app.RouteOption{app.OffLoop()}
	a.Get("/", logged(func(*app.Ctx) error { return nap() }), options...)
	a.UseOffLoop(offMiddleware, handlers.BasicAuth("", nil, func(*app.Ctx, string, string) (int, error) { return 0, nap() }))
	a.Observe(func(*app.Ctx, app.Result) { nap() })
	api.Get(r, "/", func(*app.Ctx, none) (none, error) { return none{}, nap() }, api.RouteOptions(app.OffLoop()))
	ops := r.With(api.RouteOptions(app.OffLoop())).Group("/ops")
	api.Get(ops, "/", func(*app.Ctx, none) (none, error) { return none{}, nap() })
	api.Rule(r, "", "", func(int) bool { return nap() == nil })
	handlers.Health(a, db.PingContext)
	handlers.Mount(a, "/", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { nap() }))
}

func offHandler(c *app.Ctx) error {
	nap()
	app.Bind[int](c)
	return c.JSON(200, 1)
}

func offMiddleware(next app.Handler) app.Handler {
	return func(c *app.Ctx) error { nap(); return next(c) }
}

func logged(h app.Handler) app.Handler { return func(c *app.Ctx) error { return h(c) } }

func get(a *app.App, h app.Handler, opts ...app.RouteOption) { a.Get("/", logged(h), opts...) }

func wrapped(a *app.App, guard app.Middleware) {
	get(a, func(*app.Ctx) error { return nap() }) // want `blocks`
	get(a, func(*app.Ctx) error { return nap() }, app.OffLoop())
	a.Get("/", guard(func(*app.Ctx) error { return nap() }), app.OffLoop())
	for _, route := range []struct {
		path    string
		handler app.Handler
	}{{"/", func(*app.Ctx) error { return nap() }}} { // want `blocks`
		a.Get(route.path, route.handler)
	}
	for path, handler := range map[string]app.Handler{"/": func(*app.Ctx) error { return nap() }} {
		a.Get(path, handler, app.OffLoop())
	}
}

func neverRegistered(*app.Ctx) error { return nap() } // want `blocks`

func Awaits(c loop.Context) error {
	nap() // want `blocks`
	return loop.Yield(c)
}
