package app

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/oneloop-go/oneloop/app/internal/http1"
	"github.com/oneloop-go/oneloop/loop"
)

type route struct {
	group    *Group
	method   string // empty matches all
	pattern  pattern
	name     string // "GET /users/{id}"
	declared string // file:line
	handler  Handler
	prepare  func(*Ctx) // from Parsed; runs before the first turn

	maxBody     Size
	readTimeout time.Duration
	requests    gauge
	offLoop     bool
	skipsUse    bool
	needsUse    string // why it must not skip that middleware
	streamsBody bool
	disconnect  disconnectPolicy

	background atomic.Int64 // its share of App.background
	warned     atomic.Int64 // when that was last logged, in Unix seconds

	// These are made when the app starts.
	needsTurn bool
	label     *loop.Label
	outer     Handler // off-loop middleware, around admission
	inner     Handler // loop middleware, around handler
}

// A RouteOption changes how one route is served.
type RouteOption func(*route)

// MaxBody replaces [Config.MaxBody] for a route.
func MaxBody(limit Size) RouteOption {
	mustBePositive("MaxBody", int64(limit))
	return func(r *route) { r.maxBody = limit }
}

// MaxRequests limits how many of a route's requests are in flight. More get 503. On an [OffLoop]
// route it replaces [Config.MaxRequests], so that other routes cannot use up this one's room.
func MaxRequests(limit int) RouteOption {
	mustBePositive("MaxRequests", int64(limit))
	return func(r *route) { r.requests.limit = int64(limit) }
}

// ReadTimeout replaces [Config.ReadTimeout] for a route's bodies.
func ReadTimeout(limit time.Duration) RouteOption {
	mustBePositive("ReadTimeout", int64(limit))
	return func(r *route) { r.readTimeout = limit }
}

// OffLoop runs a route's handler on its connection's goroutine. The handler may block, runs for
// many requests at once, and must neither await nor touch loop state, except through [loop.Loop.Do].
// The middleware passed here runs off the loop too, just around the handler.
//
// Middleware from [Group.Use] still covers the route, and takes its turns on the loop before and
// after the handler. With none, or with [SkipMiddleware], the route answers even during a stall.
func OffLoop(middleware ...Middleware) RouteOption {
	return func(r *route) {
		r.offLoop = true
		r.handler = chain(noneNil(middleware), r.handler)
	}
}

// SkipMiddleware takes a route out of the middleware of its groups and of [Group.Use], guards
// included. That of [App.UseOffLoop] still applies.
func SkipMiddleware() RouteOption {
	return func(r *route) { r.skipsUse = true }
}

// RequireMiddleware makes it a mistake to give the same route [SkipMiddleware]. It is for packages
// that add guarded routes with their callers' options. The panic includes reason.
func RequireMiddleware(reason string) RouteOption {
	return func(r *route) { r.needsUse = cmp.Or(reason, "the route requires its middleware") }
}

// CancelOnDisconnect says whether a route's requests are cancelled when their client
// goes away. By default GET and HEAD requests and streamed responses are, and others run on,
// so that a write never stops halfway because a tab was closed. A client that closes only
// its sending side counts as gone.
//
// The socket is watched from 10 ms after the request first depends on its cancellation, as when it awaits.
// On Linux that also works over TLS and behind pipelined requests. A client that vanishes without closing
// is not noticed at once. If a listener's connections are not a syscall.Conn, a disconnect is noticed only
// when a write fails.
func CancelOnDisconnect(cancel bool) RouteOption {
	return func(r *route) {
		if r.disconnect = runOn; cancel {
			r.disconnect = cancelAlways
		}
	}
}

type disconnectPolicy uint8

const (
	cancelReads disconnectPolicy = iota
	cancelAlways
	runOn
)

func (p disconnectPolicy) cancels(method string) bool {
	return p == cancelAlways || p == cancelReads && (method == http.MethodGet || method == http.MethodHead)
}

func (r *route) bodyLimit() http1.BodyLimit {
	return http1.BodyLimit{Size: int64(r.maxBody), Pause: r.readTimeout}
}

func mustBePositive(option string, n int64) {
	if n <= 0 {
		panic(fmt.Sprintf("app: %s needs a positive limit, not %d", option, n))
	}
}

func newRoute(g *Group, method, text string, handler Handler, opts []RouteOption) (*route, error) {
	switch {
	case handler == nil:
		return nil, errors.New("the handler is nil")
	case method != "" && (!isToken(method) || method != strings.ToUpper(method)):
		return nil, errors.New("the method must be one word in capitals, such as GET")
	}
	p, err := parsePattern(text)
	if err != nil {
		return nil, err
	}
	r := &route{group: g, method: method, pattern: p, name: cmp.Or(method, "*") + " " + text}
	r.configure(handler, opts)
	if r.skipsUse && r.needsUse != "" {
		return nil, errors.New("it cannot have app.SkipMiddleware: " + r.needsUse)
	}
	return r, nil
}

func (r *route) configure(handler Handler, opts []RouteOption) {
	r.handler = recovering(func(c *Ctx) error {
		if c != &c.req.ctx {
			defer loop.Outlive(c)
		}
		return handler(c)
	})
	r.maxBody, r.readTimeout = r.group.app.config.MaxBody, r.group.app.config.ReadTimeout
	r.requests.limit = math.MaxInt64
	for _, opt := range opts {
		opt(r)
	}
}

// compile puts the route's middleware together, once all of it is known.
func (r *route) compile() {
	a := r.group.app
	r.label = a.loop.Label(r.name)
	r.outer = chain(a.offLoop, admit)
	covered := !r.skipsUse && r.group.hasMiddleware()
	r.needsTurn = covered || !r.offLoop
	r.inner = func(c *Ctx) error {
		switch {
		case c.req.refusal != nil:
			return c.req.refusal
		case r.offLoop && covered:
			return c.req.callOffLoop(c)
		default:
			return r.handler(c)
		}
	}
	if covered {
		r.inner = r.group.wrap(r.inner)
	}
}

func recovering(h Handler) Handler {
	return func(c *Ctx) (err error) {
		defer func() {
			if v := recover(); v != nil {
				err = loop.Panicked(c, v)
			}
		}()
		return h(c)
	}
}
