package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/oneloop-go/oneloop/loop"
)

// A server accepts connections and has fasthttp speak HTTP on each. It does its own
// accepting, timeouts and shutdown, because fasthttp's stop for good when descriptors run
// out, time whole bodies rather than pauses, and wait for silent clients.
type server struct {
	app  *App
	tls  *tls.Config
	fast atomic.Pointer[fasthttp.Server]

	retiring atomic.Bool // each response closes its connection
	crowded  atomic.Bool // the same, for as long as there are too many connections

	limits        connectionLimits
	warnedCrowded time.Time // belongs to the accepting goroutine

	mu       sync.Mutex
	conns    map[*conn]struct{}
	left     chan struct{} // tells makeRoom that a connection has ended
	draining bool
	drained  chan struct{} // closed when the last connection of a draining server ends
}

func newServer(a *App, tlsConfig *tls.Config) *server {
	s := &server{app: a, tls: tlsConfig, conns: map[*conn]struct{}{}, left: make(chan struct{}, 1), drained: make(chan struct{})}
	s.limits = limitConnections(&a.config)
	s.renew()
	return s
}

// renew gives later connections a new fasthttp server.
func (s *server) renew() {
	s.fast.Store(&fasthttp.Server{
		Handler:        func(fast *fasthttp.RequestCtx) { connOf(fast).begin(fast).serve() },
		HeaderReceived: s.headRead,
		ExpectHandler:  s.expect,
		ErrorHandler:   s.reject,
		ConnState:      func(c net.Conn, state fasthttp.ConnState) { c.(*conn).enter(state) },
		Logger:         silence{}, // its lines quote what clients sent, credentials included

		// Bodies are read by this package, under each route's limit. With streaming on,
		// fasthttp's limit says only how much it reads ahead.
		StreamRequestBody:            true,
		MaxRequestBodySize:           1,
		DisablePreParseMultipartForm: true,

		ReadBufferSize:        int(s.app.config.MaxHeader),
		Concurrency:           1 << 30, // counts connections; admission counts requests
		LazyRequestTime:       true,
		NoDefaultServerHeader: true,
		NoDefaultContentType:  true,
		SecureErrorLogMessage: true,
	})
}

type silence struct{}

func (silence) Printf(string, ...any) {}

// warningInterval is the least time between two warnings of one kind.
const warningInterval = 10 * time.Second

// accept serves ln until it is closed or broken.
func (s *server) accept(ln net.Listener) error {
	const firstPause, longestPause = 5 * time.Millisecond, 250 * time.Millisecond
	pause := firstPause
	var warned time.Time
	for accepted := 0; ; {
		raw, err := ln.Accept()
		if err == nil {
			pause = firstPause
			if accepted++; s.adopt(raw) > s.limits.soft && accepted >= s.limits.batch {
				accepted = 0
				s.makeRoom(s.limits.roomy())
			}
			continue
		}
		if !passes(err) {
			return fmt.Errorf("app: accepting connections: %w", err)
		}
		if time.Since(warned) > warningInterval {
			warned = time.Now()
			s.app.log.Warn().Err(err).Msg("cannot accept connections; retrying")
		}
		if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) { // something else has taken the spare ones
			s.makeRoom(s.open() * 3 / 4)
		}
		time.Sleep(pause)
		pause = min(2*pause, longestPause)
	}
}

// passes reports whether accepting may work again. Most of what the operating system reports
// does pass: descriptors or memory have run out, or a client left while it was queued.
func passes(err error) bool {
	errno, ok := errors.AsType[syscall.Errno](err)
	return ok && errno != syscall.EBADF && errno != syscall.EINVAL && errno != syscall.ENOTSOCK
}

// adopt starts serving raw, and returns how many connections are open.
func (s *server) adopt(raw net.Conn) (open int) {
	c := newConn(s, raw)
	s.mu.Lock()
	s.conns[c] = struct{}{}
	open = len(s.conns)
	s.mu.Unlock()
	c.surplus = open > s.limits.hard
	go func() {
		defer s.forget(c)
		c.serve()
	}()
	return open
}

func (s *server) forget(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
	if len(s.conns) <= s.limits.roomy() {
		s.crowded.Store(false)
	}
	select {
	case s.left <- struct{}{}:
	default:
	}
	if s.draining && len(s.conns) == 0 {
		close(s.drained)
	}
}

// drain, which follows the end of accept, closes connections as their requests finish.
// When ctx ends, it cuts off the rest.
func (s *server) drain(ctx context.Context) error {
	s.mu.Lock()
	s.draining = true
	if len(s.conns) == 0 {
		close(s.drained)
	}
	for c := range s.conns {
		c.socket.stopWaiting()
	}
	s.mu.Unlock()
	defer time.AfterFunc(endlessGrace, s.cutEndless).Stop()
	if s.wait(ctx) == nil {
		return nil
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		c.abort()
	}
	return fmt.Errorf("app: %d connections were still busy after %v, and were cut off", len(s.conns), s.app.config.ShutdownTimeout)
}

// endlessGrace is how long shutdown waits for a client to read the end of an endless stream.
const endlessGrace = time.Second

func (s *server) cutEndless() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		if c.endless.Load() {
			c.abort()
		}
	}
}

func (s *server) wait(ctx context.Context) error {
	select {
	case <-s.drained:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// headRead runs before fasthttp waits for the first byte of a body of known length. That
// wait gets the route's timeout, and a body that is too large is not waited for.
func (s *server) headRead(head *fasthttp.RequestHeader) fasthttp.RequestConfig {
	length := Size(head.ContentLength())
	if length <= 0 {
		return fasthttp.RequestConfig{}
	}
	path, _, _ := strings.Cut(string(head.RequestURI()), "?")
	route := s.find(methodName(head.Method()), path)
	if route == nil {
		return fasthttp.RequestConfig{ReadTimeout: s.app.config.ReadTimeout}
	}
	if length > route.maxBody {
		head.Set("Expect", "100-continue") // the only way to be asked first; handlers do not see it
	}
	return fasthttp.RequestConfig{ReadTimeout: route.readTimeout}
}

func (s *server) find(method, path string) *route {
	if checkPath(path) != nil {
		return nil
	}
	return s.app.router.find(method, path)
}

// expect answers "Expect: 100-continue". A client is not invited to send a body that is
// already known to be refused.
func (s *server) expect(fast *fasthttp.RequestCtx) int {
	h := copyHead(&fast.Request)
	route := s.find(h.method, h.rawPath())
	if route != nil && h.checkFraming() == nil && Size(fast.Request.Header.ContentLength()) <= route.maxBody {
		return http.StatusContinue
	}
	connOf(fast).begin(fast).serve()
	return fast.Response.StatusCode()
}

// reject answers a request that fasthttp could not read.
func (s *server) reject(fast *fasthttp.RequestCtx, err error) {
	c := connOf(fast)
	if !c.started || c.socket.writeErr != nil || c.socket.evicted && c.socket.phase == inHead {
		c.socket.mute() // nothing was asked: a port probe, or a browser's spare connection
		return
	}
	r := &request{route: s.app.router.malformed, refusal: describe(&c.socket, err)}
	c.open(r, fast)
	c.unread, c.linger = false, true
	r.serve()
}

// describe says what is wrong with a request without quoting any of it.
func describe(s *socket, err error) error {
	config := s.config
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		return Errorf(http.StatusRequestHeaderFieldsTooLarge, "the request line and headers are larger than the limit of %v", config.MaxHeader)
	}
	switch {
	case s.phase == beforeBody && s.timedOut:
		return Errorf(http.StatusRequestTimeout, "the body came too slowly: none of it arrived")
	case s.phase == beforeBody && errors.Is(err, io.ErrUnexpectedEOF):
		return Errorf(http.StatusBadRequest, "the body ended before its first byte")
	case s.timedOut && s.quitting():
		return loop.ErrClosed
	case s.timedOut:
		return Errorf(http.StatusRequestTimeout, "the request did not arrive within %v", config.ReadTimeout)
	case errors.Is(err, fasthttp.ErrUnsupportedTransferEncoding):
		return unknownCoding()
	case errors.Is(err, fasthttp.ErrDuplicateContentLength):
		return Errorf(http.StatusBadRequest, "the request has more than one Content-Length")
	default:
		return Errorf(http.StatusBadRequest, "the request is not valid HTTP/1.1: check its first line, its Host and its other headers")
	}
}
