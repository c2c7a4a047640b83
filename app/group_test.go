package app_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
)

func mutedApp() *app.App { return app.New(app.Config{LogOutput: io.Discard}) }

// startHandler serves one handler, for every method, at "/".
func startHandler(t testing.TB, h app.Handler, opts ...app.RouteOption) *apptest.Client {
	t.Helper()
	a := mutedApp()
	a.Handle("", "/", h, opts...)
	return apptest.Start(t, a)
}

func sayRoute(c *app.Ctx) error { return c.Text(200, c.Route()) }

func wantAnswer(t testing.TB, res *apptest.Response, status int, body string) {
	t.Helper()
	if res.Status != status || res.Body != body {
		t.Errorf("got %v\nwant %d %.500s", res, status, body)
	}
}

// panicText returns what f panics with, or "".
func panicText(f func()) (text string) {
	defer func() {
		if v := recover(); v != nil {
			text = fmt.Sprint(v)
		}
	}()
	f()
	return ""
}

// signing adds its name to the response's X-Trace on the way in and on the way out.
func signing(name string) app.Middleware {
	return func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error {
			c.AddHeader("X-Trace", name)
			defer c.AddHeader("X-Trace", "/"+name)
			return next(c)
		}
	}
}

func TestGroupsNestPrefixesAndMiddleware(t *testing.T) {
	a := mutedApp()
	a.Use(signing("a"))
	org := a.Group("/orgs/{org}/", signing("org"))
	org.Get("", sayRoute)
	org.Get("/", sayRoute)
	org.Group("/teams").With(signing("with")).Get("/{team}", func(c *app.Ctx) error {
		return c.Text(200, c.Param("org")+" "+c.Param("team"))
	})
	a.Get("/plain", sayRoute)
	a.Get("/off", sayRoute, app.OffLoop(signing("own")))
	a.Get("/skips", sayRoute, app.OffLoop(signing("own")), app.SkipMiddleware())
	org.Get("/open", sayRoute, app.SkipMiddleware())
	org.Use(signing("late"))
	a.Use(signing("b"))
	a.UseOffLoop(signing("off"))
	client := apptest.Start(t, a)

	for _, tc := range []struct{ path, body, trace string }{
		{"/orgs/go", "GET /orgs/{org}", "off a b org late /late /org /b /a /off"},
		{"/orgs/go/", "GET /orgs/{org}/", "off a b org late /late /org /b /a /off"},
		{"/orgs/go/teams/net", "go net", "off a b org late with /with /late /org /b /a /off"},
		{"/plain", "GET /plain", "off a b /b /a /off"},
		{"/off", "GET /off", "off a b own /own /b /a /off"},
		{"/skips", "GET /skips", "off own /own /off"},
		{"/orgs/go/open", "GET /orgs/{org}/open", "off /off"},
		{"/orgs/go/missing", "no route", "off a b /b /a /off"},
	} {
		res := client.Get(tc.path)
		if trace := strings.Join(res.Header["X-Trace"], " "); trace != tc.trace || !strings.Contains(res.Body, tc.body) {
			t.Errorf("%s: got %v through %q, want %q through %q", tc.path, res, trace, tc.body, tc.trace)
		}
	}
}

func TestGroupMiddlewareMayAwait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var order []string
		a := mutedApp()
		a.With(func(next app.Handler) app.Handler {
			return func(c *app.Ctx) error {
				order = append(order, "guard")
				if err := loop.Sleep(c, time.Second); err != nil {
					return err
				}
				return next(c)
			}
		}).Get("/slow", func(c *app.Ctx) error {
			return c.Text(200, strings.Join(append(order, "slow"), " "))
		})
		a.Get("/quick", func(*app.Ctx) error {
			order = append(order, "quick")
			return nil
		})
		client := apptest.Start(t, a)

		slow := make(chan *apptest.Response)
		go func() { slow <- client.Get("/slow") }()
		synctest.Wait()
		wantAnswer(t, client.Get("/quick"), 204, "")
		wantAnswer(t, <-slow, 200, "guard quick slow")
	})
}

func TestGroupMiddlewareSeesErrorsAndPanics(t *testing.T) {
	missing := errors.New("no such row")
	a := mutedApp()
	a.Use(func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error {
			err := next(c)
			if p, ok := errors.AsType[*loop.PanicError](err); ok {
				return c.Text(200, fmt.Sprint("caught ", p.Value))
			}
			if errors.Is(err, missing) {
				return app.Errorf(404, "translated")
			}
			return err
		}
	})
	a.Get("/error", func(*app.Ctx) error { return missing })
	a.Get("/panic", func(*app.Ctx) error { panic("boom") })
	client := apptest.Start(t, a)
	wantProblemSaying(t, client.Get("/error"), 404, "translated")
	wantAnswer(t, client.Get("/panic"), 200, "caught boom")
}

func TestGroupMiddlewareCanLimitTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := mutedApp()
		a.Use(func(next app.Handler) app.Handler {
			return func(c *app.Ctx) error {
				limited, cancel := loop.WithTimeout(c, time.Second)
				defer cancel()
				return next(c.WithContext(limited))
			}
		})
		a.Get("/", func(c *app.Ctx) error { return loop.Sleep(c, time.Hour) })
		began := time.Now()
		wantProblemSaying(t, apptest.Start(t, a).Get("/"), 504, "too long")
		if took := time.Since(began); took != time.Second {
			t.Errorf("took %v", took)
		}
	})
}

func TestOffLoopCodeAnswersDuringAFreeze(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		thaw := make(chan struct{})
		a := mutedApp()
		a.UseOffLoop(func(next app.Handler) app.Handler {
			return func(c *app.Ctx) error {
				if c.Query("banned") != "" {
					return app.Errorf(403, "banned")
				}
				return next(c)
			}
		})
		a.Get("/freeze", func(*app.Ctx) error { <-thaw; return nil })
		a.Get("/on", sayRoute)
		a.Post("/off", func(c *app.Ctx) error {
			words, err := app.Bind[[]string](c)
			if err != nil {
				return err
			}
			slices.Reverse(words)
			return c.JSONOwned(200, words)
		}, app.OffLoop())
		client := apptest.Start(t, a)

		answers := make(chan *apptest.Response, 2)
		for _, path := range []string{"/freeze", "/on"} {
			go func() { answers <- client.Get(path) }()
			synctest.Wait()
		}
		wantAnswer(t, client.Post("/off", `["a","b"]`), 200, `["b","a"]`)
		wantProblemSaying(t, client.Get("/on?banned=1"), 403, "banned")
		if len(answers) > 0 {
			t.Error("a route on the loop answered during the freeze")
		}
		close(thaw)
		<-answers
		<-answers
	})
}

func TestOffLoopRouteReachesLoopStateThroughDo(t *testing.T) {
	client := startHandler(t, func(c *app.Ctx) error {
		l := c.App().Loop()
		outside := l.Held()
		return l.Do(c, func(*loop.Task) error { return c.JSON(200, []bool{outside, l.Held()}) })
	}, app.OffLoop())
	wantAnswer(t, client.Get("/"), 200, "[false,true]")
}

// unusedListener is for an app that must fail before it accepts anything.
type unusedListener struct{ net.Listener }

func (unusedListener) Close() error { return nil }

func TestMiddlewareIsOnTheLoopAroundAnOffLoopHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, gate := mutedApp(), make(chan struct{})
		var held []bool // loop state
		a.Use(func(next app.Handler) app.Handler {
			return func(c *app.Ctx) error {
				if err := loop.Sleep(c, time.Millisecond); err != nil {
					return err
				}
				err := next(c)
				held = append(held, a.Loop().Held())
				c.SetHeader("X-After", "yes")
				return err
			}
		})
		a.Get("/blocks", func(c *app.Ctx) error { <-gate; return c.JSON(200, a.Loop().Held()) }, app.OffLoop())
		a.Get("/panics", func(*app.Ctx) error { panic("boom") }, app.OffLoop())
		a.Get("/exits", func(*app.Ctx) error { runtime.Goexit(); return nil }, app.OffLoop())
		a.Get("/held", func(c *app.Ctx) error { return c.JSON(200, held) })
		client := apptest.Start(t, a)

		blocked := make(chan *apptest.Response)
		go func() { blocked <- client.Get("/blocks") }()
		time.Sleep(time.Second)
		wantAnswer(t, client.Get("/held"), 200, "[]")
		close(gate)
		res := <-blocked
		if wantAnswer(t, res, 200, "false"); res.Header.Get("X-After") != "yes" {
			t.Errorf("the headers are %v", res.Header)
		}
		for _, path := range []string{"/panics", "/exits"} {
			if res := client.Get(path); res.Status != 500 {
				t.Errorf("%s: got %v", path, res)
			}
		}
		wantAnswer(t, client.Get("/held"), 200, "[true,true,true]")
	})
}

func TestGroupSetupMistakesPanic(t *testing.T) {
	a, started := mutedApp(), mutedApp()
	apptest.Start(t, started)
	for want, mistake := range map[string]func(){
		`prefix "api" must start with a slash`: func() { a.Group("api") },
		"must start with a slash":              func() { a.Group("/api").Get("users", sayRoute) },
		`two parameters are named "id"`:        func() { a.Group("/{id}").Get("/{id}", sayRoute) },
		"the handler is nil":                   func() { a.Get("/", nil) },
		"a middleware is nil":                  func() { a.Use(nil) },
		"in capitals":                          func() { a.Handle("get", "/", sayRoute) },
		"MaxBody needs a positive limit":       func() { app.MaxBody(0) },
		"Handle was called after":              func() { started.Get("/", sayRoute) },
		"Use was called after":                 func() { started.Use(signing("late")) },
	} {
		if got := panicText(mistake); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestGroupHasAMethodForEachVerb(t *testing.T) {
	a := mutedApp()
	verbs := map[string]func(string, app.Handler, ...app.RouteOption){
		http.MethodGet: a.Get, http.MethodPost: a.Post, http.MethodPut: a.Put, http.MethodPatch: a.Patch, http.MethodDelete: a.Delete,
	}
	for _, add := range verbs {
		add("/", sayRoute)
	}
	client := apptest.Start(t, a)
	for method := range verbs {
		wantAnswer(t, client.Do(method, "/", nil), 200, method+" /")
	}
}
