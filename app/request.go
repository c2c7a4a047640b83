package app

import (
	"context"
	"errors"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/petermattis/goid"
	"github.com/valyala/fasthttp"

	"github.com/oneloop-go/oneloop/loop"
)

// A request is everything behind a Ctx, in one allocation. It refers to nothing that
// fasthttp recycles.
//
// The connection's goroutine owns the fields that change. While onLoop is set it shares
// them with the loop, and the baton orders their use.
type request struct {
	ctx   Ctx
	scope loop.Scope
	head
	route  *route
	conn   *conn
	serial uint64
	body   []byte
	parsed any    // what route.prepare made of the request
	input  *input // in place of body, if the route streams that
	values atomic.Pointer[keyed]
	watch  watch

	decoded atomic.Int64 // its values' share of App.buffered; negative once that is given back

	refusal error // takes the handler's place, so that middleware sees it
	inTask  bool  // stays set if runtime.Goexit ends the handler's task
	onLoop  bool
	sealed  bool        // the response is fasthttp's; only the connection's goroutine looks
	version version     // here, it fits in the padding
	res     *response   // the connection's, so use it only while writable
	timing  loop.Timing // as of the handler's return
}

// begin makes the request that fasthttp has parsed the connection's current one.
func (c *conn) begin(fast *fasthttp.RequestCtx) *request {
	router := &c.server.app.router
	r := &request{head: copyHead(&fast.Request), route: router.unmatched}
	r.version = versionOf(&fast.Request.Header)
	if err := r.checkFraming(); err != nil {
		r.route, r.refusal, c.linger = router.malformed, err, true
	} else if found := router.findLiteral(r.method, r.rawPath()); found != nil {
		r.route = found
	} else if err := checkPath(r.rawPath()); err != nil {
		r.refusal = &Error{Status: http.StatusBadRequest, Detail: err.Error()}
	} else if found := router.find(r.method, r.rawPath()); found != nil {
		r.route = found
	}
	if c.open(r, fast); c.surplus {
		c.refuseSurplus(r)
	}
	return r
}

func (c *conn) open(r *request, fast *fasthttp.RequestCtx) {
	c.serial++
	r.conn, r.serial, r.res = c, c.serial, &c.response
	r.ctx = Ctx{r.scope.Open(r.route.label, r), r}
	c.exchange = exchange{request: r, fast: fast, arrived: c.socket.lastRead}
	c.socket.expectBody(r.route.readTimeout)
	if c.unread = hasBody(fast); !c.unread {
		r.watch.allow(r)
	}
}

// An exchange is what a connection keeps about its current request, and the request need
// not keep once it has ended.
type exchange struct {
	request   *request
	fast      *fasthttp.RequestCtx
	arrived   time.Time
	unread    bool   // some of the body is still to come
	admitted  *gauge // has counted the request
	counted   bool   // and so has its route
	streaming bool   // and App.streams
	buffered  int64  // its share of App.buffered
	result    Result
}

// serve runs the request and hands its response to fasthttp.
func (r *request) serve() {
	r.respond(r.route.outer(&r.ctx))
}

// admit is the innermost off-loop handler. It reads the body and enters the loop.
func (r *request) admit(c *Ctx) error {
	x, route := &r.conn.exchange, r.route
	a := route.group.app
	if r.sealed || x.admitted != nil {
		return errors.New("app: off-loop middleware called the next handler twice, or too late")
	}
	requests := &a.requests
	if route.offLoop {
		requests = &a.offLoopRequests
	}
	ownLimit := route.requests.limit != math.MaxInt64
	if route.offLoop && ownLimit {
		requests, ownLimit = &route.requests, false
	}
	if route.hasTooMuchBackground() || !requests.take(1, 0) {
		return ErrOverloaded
	}
	x.admitted = requests
	if ownLimit {
		if x.counted = route.requests.take(1, 0); !x.counted {
			return ErrOverloaded
		}
	}
	if x.unread && r.refusal == nil && route.pattern != nil {
		read := r.readBody
		if route.streamsBody {
			read = r.lendBody
		}
		if r.refusal = read(); errors.Is(r.refusal, ErrOverloaded) {
			return r.refusal
		}
	}
	if route.prepare != nil && r.refusal == nil {
		route.prepare(c)
	}
	if !route.needsTurn {
		return route.inner(c)
	}
	task := func(*loop.Task) error {
		r.inTask, r.onLoop = true, true
		defer r.leaveLoop()
		return route.inner(c)
	}
	var err error
	if _, timed := c.Deadline(); timed {
		err = a.loop.Do(c, task) // which stops waiting for the turn at the deadline
	} else {
		err = r.scope.Run(task)
	}
	r.inTask = false
	return err
}

// callOffLoop runs an off-loop route's handler from inside its middleware, which is on the loop.
func (r *request) callOffLoop(c *Ctx) (err error) {
	if goid.Get() != r.conn.goroutine {
		return errors.New("app: middleware called an off-loop route's handler from another task")
	}
	r.leaveLoop()
	defer func() { r.onLoop = true }()
	r.scope.Leave(func() { err = r.route.handler(c) })
	return err
}

func (r *request) leaveLoop() {
	r.onLoop = false
	r.timing = r.scope.Timing()
}

// writable reports whether the caller may change the response, and panics if it never
// could have.
func (r *request) writable(call string) bool {
	if goid.Get() == r.conn.goroutine {
		return !r.sealed
	}
	if !r.route.group.app.loop.Held() {
		loop.MustHold(&r.ctx, "app: Ctx."+call)
	}
	return r.onLoop
}

// end finishes the current request, if there is one, after its last byte.
func (c *conn) end() {
	c.recallInput()
	x := c.exchange
	r := x.request
	if r == nil {
		return
	}
	c.exchange = exchange{}
	r.watch.stop(r)
	x.endScope()
	r.sealed = true
	if r.res.stream != nil {
		c.endless.Store(false)
	}
	defer x.release()
	defer r.res.reset()

	if observers := c.server.app.observers; len(r.res.onEnd)+len(observers) > 0 {
		x.result.Duration, x.result.Timing = time.Since(x.arrived), r.timing
		if err := c.socket.writeErr; err != nil && x.result.Err == nil && !errors.Is(err, errMuted) {
			x.result.Err = err
		}
		for _, observe := range observers {
			r.callHook(func(result Result) { observe(&r.ctx, result) }, x.result)
		}
		if len(r.res.onEnd) > 0 {
			r.callHooks(x.result)
		}
	}
}

// release gives back what admission has counted.
func (x *exchange) release() {
	r := x.request
	if x.buffered != 0 {
		r.route.group.app.buffered.give(x.buffered)
	}
	x.uncountStream()
	if x.counted {
		r.route.requests.give(1)
	}
	if x.admitted != nil {
		x.admitted.give(1)
	}
}

// callHooks defers each, so that all run even if one calls runtime.Goexit.
func (r *request) callHooks(result Result) {
	for _, hook := range r.res.onEnd {
		defer r.callHook(hook, result)
	}
}

func (r *request) callHook(hook func(Result), result Result) {
	returned := false
	defer func() {
		if !returned {
			_ = loop.Panicked(&r.ctx, recover()) // reported, and nobody is left to tell
		}
	}()
	hook(result)
	returned = true
}

// abandoned reports whether err is only the echo of the client's departure.
func (r *request) abandoned(err error) bool {
	return errors.Is(err, ErrClientGone) ||
		errors.Is(err, context.Canceled) && errors.Is(context.Cause(&r.ctx), ErrClientGone)
}
