package http1

import (
	"errors"
	"fmt"
	"time"

	"github.com/valyala/fasthttp"
)

// A Handler answers the requests of one connection. Its methods run on that connection's goroutine.
type Handler interface {
	// Serve must answer x before it returns.
	Serve(x *Exchange)
	// End follows each Serve, once the answer has been written or given up on. Without [Response.Flush], the
	// answer to a pipelined request may still be in a buffer.
	End(x *Exchange)
	// Recover is called when a panic, or runtime.Goexit if recovered is nil, has unwound the goroutine. If
	// a request is still unanswered, Recover gets it as x and may answer it. The connection is then closed.
	Recover(x *Exchange, recovered any)
}

// An Exchange is one request and its response. It is valid from Handler.Serve until Handler.End
// returns, and belongs to the connection's goroutine.
type Exchange struct {
	ID      uint64 // counts up from a random start on each connection
	Head    Head   // zero if it could not be read
	Arrived time.Time
	// Err is why the request is malformed, and must be refused: a [*Fault], [ErrHeadTooLarge] or [ErrShutdown].
	Err error
	// Surplus is set if the connection came past the hard limit on connections. It gets this one request,
	// which should be refused unless it is cheap.
	Surplus bool

	conn     *conn
	fast     *fasthttp.RequestCtx // nil between exchanges
	answered bool
	unread   bool // some of the body is still to come
	body     body
	loan     *Loan
}

// A Fault is a client's mistake, and the status that answers it. Detail quotes nothing that the client sent.
type Fault struct {
	Status int
	Detail string
}

func (f *Fault) Error() string { return f.Detail }

func faultf(status int, format string, args ...any) error {
	return &Fault{status, fmt.Sprintf(format, args...)}
}

// The failures that are left for the handler to describe.
var (
	ErrHeadTooLarge = errors.New("http1: the request's head is too large")
	ErrBodyTooLarge = errors.New("http1: the request's body is too large")
	ErrShutdown     = errors.New("http1: the server shut down while the request was arriving")
)

// ErrClosing is the [Exchange.WriteErr] of a connection on which the server has chosen to write no more.
var ErrClosing = errors.New("app: the connection is closing")

// WriteErr returns why nothing more can be written to the client, or nil.
func (x *Exchange) WriteErr() error { return x.conn.socket.writeErr }

// serveRequest runs the exchange for a request whose head fasthttp has parsed.
func (c *conn) serveRequest(fast *fasthttp.RequestCtx) {
	x := c.begin(fast)
	x.Head = copyHead(&fast.Request)
	x.Err, x.Surplus = x.Head.checkFraming(), c.surplus
	c.linger = c.linger || x.Err != nil || c.surplus
	if x.unread = hasBody(fast); x.unread {
		c.watch.awaitBody()
	}
	c.handler.Serve(x)
}

// serveUnreadable runs the exchange for a request that has no usable head.
func (c *conn) serveUnreadable(fast *fasthttp.RequestCtx, why error) {
	x := c.begin(fast)
	x.Err, c.linger = why, true
	c.handler.Serve(x)
}

func (c *conn) begin(fast *fasthttp.RequestCtx) *Exchange {
	x := &c.exchange
	x.ID++
	x.fast, x.Arrived, x.Err, x.answered = fast, c.socket.lastRead, nil, false
	c.socket.expectBody(c.socket.config.ReadTimeout)
	return x
}

// end finishes the current exchange, if there is one.
func (c *conn) end() {
	x := &c.exchange
	if x.fast == nil {
		return
	}
	x.recallBody()
	x.fast, x.Head, x.unread, x.body, x.loan = nil, Head{}, false, body{}, nil
	c.watch.reset(x.ID + 1)
	if c.endless.Load() {
		c.endless.Store(false)
	}
	c.handler.End(x)
}
