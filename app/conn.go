package app

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/petermattis/goid"
	"github.com/valyala/fasthttp"

	"github.com/oneloop-go/oneloop/loop"
)

// A conn is a client's connection, as fasthttp is given it. One goroutine serves it, and
// owns whatever changes.
type conn struct {
	net.Conn // the socket, or TLS over it
	socket   socket
	server   *server
	peer     netip.AddrPort

	goroutine int64
	serial    uint64   // of the last request; starts at random, so that ids do not collide
	started   bool     // some of a request has arrived
	linger    bool     // the client may still be sending when the connection is closed
	surplus   bool     // it was accepted past the hard limit on connections
	holds     []*gauge // that know the current request as a holder
	response  response
	exchange

	// cancellable is the latest request to depend on its cancellation.
	cancellable atomic.Pointer[request]
	endless     atomic.Bool // it is sending a stream that shutdown ends
}

func newConn(s *server, raw net.Conn) *conn {
	c := &conn{server: s, serial: rand.Uint64()}
	c.response.budget = &s.app.unsent
	c.socket.init(raw, &s.app.config)
	if c.Conn = &c.socket; s.tls != nil {
		c.Conn = tls.Server(&c.socket, s.tls)
	}
	if addr, ok := raw.RemoteAddr().(*net.TCPAddr); ok {
		c.peer = netip.AddrPortFrom(addr.AddrPort().Addr().Unmap(), addr.AddrPort().Port())
	}
	return c
}

func connOf(fast *fasthttp.RequestCtx) *conn { return fast.Conn().(*conn) }

// secure returns the connection's TLS, whether the app's own or the listener's, or nil.
func (c *conn) secure() *tls.Conn {
	if own, ok := c.Conn.(*tls.Conn); ok {
		return own
	}
	listeners, _ := c.socket.Conn.(*tls.Conn)
	return listeners
}

func (c *conn) serve() {
	c.goroutine = goid.Get()
	returned := false
	defer func() {
		if !returned {
			c.unwound(recover())
		}
	}()
	if c.handshake() {
		_ = c.server.fast.Load().ServeConn(c) // the client has been told, or has gone
	}
	returned = true
}

func (c *conn) handshake() bool {
	secure, ok := c.Conn.(*tls.Conn)
	if !ok {
		return true
	}
	c.socket.expectHead()
	err := secure.Handshake()
	if err == nil {
		c.socket.expectRequest(c.socket.config.ReadTimeout)
		return true
	}
	c.server.app.log.Debug().Stringer("remote", c.peer).Err(err).Msg("TLS handshake failed")
	if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
		c.Conn, c.linger = &c.socket, true
		c.answerDirectly(c.server.app.router.malformed, Errorf(http.StatusBadRequest, "this port speaks HTTPS, and was sent plain HTTP"))
	}
	c.Close()
	return false
}

// enter follows fasthttp's progress. It is idle once it has written a response.
func (c *conn) enter(state fasthttp.ConnState) {
	switch state {
	case fasthttp.StateActive:
		c.started = true
		c.socket.expectHead()
	case fasthttp.StateIdle:
		c.dropHolds()
		c.end()
		c.started = false
		c.socket.expectRequest(c.socket.config.IdleTimeout)
	default:
	}
}

// SetReadDeadline is how the answer of [server.headRead] reaches the connection. fasthttp
// has no other timeout, and so no other reason to call it.
func (c *conn) SetReadDeadline(by time.Time) error {
	c.socket.expectBodyBy(by)
	return nil
}

// unwound cleans up after a call of runtime.Goexit, or a panic outside any handler, has
// torn through fasthttp's frames.
func (c *conn) unwound(recovered any) {
	defer c.Close()
	c.server.renew() // the old one will never forget this connection
	r := c.request
	if r == nil || r.sealed {
		if recovered != nil { // else a hook has called Goexit, and been reported
			_ = loop.Panicked(c.server.app.loop.Context(), recovered)
		}
		return
	}
	var err error = &loop.PanicError{}
	if recovered != nil || !r.inTask { // else the loop has reported it
		err = loop.Panicked(&r.ctx, recovered)
	}
	if c.socket.unsent {
		c.socket.mute() // a pipelining client would take it for an earlier request's answer
	}
	c.fast.Response.Reset()
	c.linger = true
	r.respond(err)
	c.flush(&c.fast.Response)
}

// answerDirectly sends a problem on a connection that fasthttp is not serving.
func (c *conn) answerDirectly(route *route, problem error) {
	r := &request{route: route, refusal: problem}
	c.open(r, new(fasthttp.RequestCtx))
	r.serve()
	c.flush(&c.fast.Response)
}

func (c *conn) flush(response *fasthttp.Response) {
	response.SetConnectionClose()
	response.SkipBody = c.request.method == http.MethodHead
	w := bufio.NewWriter(c)
	if response.Write(w) == nil {
		w.Flush()
	}
}

// mostDiscarded bounds what a closing connection reads and throws away.
const mostDiscarded = 256 << 20

// Close ends the current request and the connection. Closing a socket that has unread
// bytes resets it, which destroys the response on its way, so if the client may still be
// sending, Close first waits for it to stop.
func (c *conn) Close() error {
	defer c.Conn.Close() // even if a hook calls runtime.Goexit
	c.recallInput()
	c.dropHolds()
	linger := c.linger || c.unread
	c.end()
	if linger && c.socket.writeErr == nil {
		c.stopSending()
		c.discardRest()
	}
	return nil
}

// stopSending tells the client that nothing more will be written.
func (c *conn) stopSending() {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
}

// discardRest waits, within bounds, for the client to stop sending.
func (c *conn) discardRest() {
	if c.surplus {
		c.socket.grace = 0 // it has had its answer, and a health check may be queued behind it
	}
	c.socket.expectClose()
	_, _ = io.CopyN(io.Discard, &c.socket, mostDiscarded)
}

// abort cuts the connection off and cancels its request. Any goroutine may call it.
func (c *conn) abort() {
	if r := c.cancellable.Load(); r != nil {
		r.scope.Cancel(loop.ErrClosed)
	}
	c.socket.cut()
}
