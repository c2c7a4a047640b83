package app

import (
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
)

// A Handler answers a request. It runs on the loop, unless its route is [OffLoop]. If
// it returns an error, that replaces any response that it has set; if it sets none,
// the answer is 204.
type Handler func(c *Ctx) error

// A Middleware wraps a handler. What it returns runs where [Group.Use] or
// [App.UseOffLoop] puts it; on the loop, it may await.
type Middleware func(next Handler) Handler

// A Group is a set of routes that share a path prefix and middleware. An [App] is the
// group of all its routes. Its methods are for setting up, and panic on a mistake.
type Group struct {
	app        *App
	parent     *Group
	prefix     string
	middleware []Middleware
}

// Use adds middleware, outermost first, to the group's routes, whether they were added
// before or after. It runs on the loop, and covers every route without [SkipMiddleware],
// [OffLoop] ones included. An app's own also sees 404s and 405s, but not requests that
// are refused for overload.
func (g *Group) Use(middleware ...Middleware) {
	g.app.mustBeSettingUp("Use")
	g.middleware = append(g.middleware, noneNil(middleware)...)
}

// UseOffLoop adds middleware that sees every request, around all other middleware. It
// runs on the connection's goroutine, before the request is admitted or its body is
// read, so it works during a stall and can refuse cheaply. It runs for many requests at
// once, and must neither await nor touch loop state.
func (a *App) UseOffLoop(middleware ...Middleware) {
	a.mustBeSettingUp("UseOffLoop")
	a.offLoop = append(a.offLoop, noneNil(middleware)...)
}

// Group returns a group inside g. Its prefix may have parameters.
func (g *Group) Group(prefix string, middleware ...Middleware) *Group {
	if prefix != "" && prefix[0] != '/' {
		panic(fmt.Sprintf("app: group prefix %q must start with a slash", prefix))
	}
	return &Group{
		app:        g.app,
		parent:     g,
		prefix:     g.prefix + strings.TrimSuffix(prefix, "/"),
		middleware: slices.Clone(noneNil(middleware)),
	}
}

// With returns a group inside g that only adds middleware, for a route or two.
func (g *Group) With(middleware ...Middleware) *Group { return g.Group("", middleware...) }

// Handle adds a route. An empty method matches every method.
//
// In a pattern, {name} matches one path segment, and a final {name...} the rest of the
// path. A trailing slash counts, and in a group "" is the prefix itself. Where two
// routes match a request, the more specific gets it; if neither is, Handle panics.
//
// A path is split at its slashes and then decoded, so /users/{id} matches /users/a%2Fb. It is never
// cleaned or redirected: one with a "." or ".." segment, a bad escape, a NUL or invalid UTF-8 gets 400.
// "OPTIONS *" gets a bare 204.
func (g *Group) Handle(method, pattern string, handler Handler, opts ...RouteOption) {
	g.app.mustBeSettingUp("Handle")
	r, err := newRoute(g, method, g.prefix+pattern, handler, opts)
	if err == nil && pattern != "" && pattern[0] != '/' {
		err = errNoSlash
	}
	if err == nil {
		r.declared = callSite()
		err = g.app.router.add(r)
	}
	if err != nil {
		panic(fmt.Sprintf("app: route %q: %v", strings.TrimSpace(method+" "+g.prefix+pattern), err))
	}
}

// Get adds a route for GET, which also answers HEAD. See [Group.Handle].
func (g *Group) Get(pattern string, handler Handler, opts ...RouteOption) {
	g.Handle(http.MethodGet, pattern, handler, opts...)
}

// Post adds a route for POST. See [Group.Handle].
func (g *Group) Post(pattern string, handler Handler, opts ...RouteOption) {
	g.Handle(http.MethodPost, pattern, handler, opts...)
}

// Put adds a route for PUT. See [Group.Handle].
func (g *Group) Put(pattern string, handler Handler, opts ...RouteOption) {
	g.Handle(http.MethodPut, pattern, handler, opts...)
}

// Patch adds a route for PATCH. See [Group.Handle].
func (g *Group) Patch(pattern string, handler Handler, opts ...RouteOption) {
	g.Handle(http.MethodPatch, pattern, handler, opts...)
}

// Delete adds a route for DELETE. See [Group.Handle].
func (g *Group) Delete(pattern string, handler Handler, opts ...RouteOption) {
	g.Handle(http.MethodDelete, pattern, handler, opts...)
}

func noneNil(middleware []Middleware) []Middleware {
	if slices.ContainsFunc(middleware, func(m Middleware) bool { return m == nil }) {
		panic("app: a middleware is nil")
	}
	return middleware
}

// wrap puts the middleware of g and of the groups around it around h.
func (g *Group) wrap(h Handler) Handler {
	for ; g != nil; g = g.parent {
		h = chain(g.middleware, h)
	}
	return h
}

// hasMiddleware reports whether g or a group around it has any.
func (g *Group) hasMiddleware() bool {
	return g != nil && (len(g.middleware) > 0 || g.parent.hasMiddleware())
}

// chain makes a panic in each layer an ordinary error to the layers around it.
func chain(middleware []Middleware, h Handler) Handler {
	for _, m := range slices.Backward(middleware) {
		h = recovering(m(h))
	}
	return h
}

// callSite returns where the first caller outside this package and package api is.
func callSite() string {
	pcs := make([]uintptr, 16)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(1, pcs)])
	self, _ := frames.Next()
	pkg := strings.TrimSuffix(self.Function, "callSite")
	api := strings.TrimSuffix(pkg, "app.") + "api."
	for {
		if f, more := frames.Next(); !more || !strings.HasPrefix(f.Function, pkg) && !strings.HasPrefix(f.Function, api) {
			return fmt.Sprintf("%s:%d", f.File, f.Line)
		}
	}
}
