package http1

import (
	"errors"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/valyala/fasthttp"
)

// This file sets fasthttp up as the parser, and answers the calls that it makes while it reads a head.

// renew gives later connections a new fasthttp server.
func (s *Server) renew() {
	s.fast.Store(&fasthttp.Server{
		Handler:        func(fast *fasthttp.RequestCtx) { connOf(fast).serveRequest(fast) },
		HeaderReceived: s.headRead,
		ExpectHandler:  s.expect,
		ErrorHandler:   s.reject,
		ConnState:      func(c net.Conn, state fasthttp.ConnState) { c.(*conn).enter(state) },
		Logger:         silence{}, // its lines quote what clients sent, credentials included

		// Bodies are read by this package, under the handler's limit. With streaming on,
		// fasthttp's limit says only how much it reads ahead.
		StreamRequestBody:            true,
		MaxRequestBodySize:           1,
		DisablePreParseMultipartForm: true,

		ReadBufferSize:        s.config.MaxHeader,
		Concurrency:           1 << 30, // counts connections; admission counts requests
		LazyRequestTime:       true,
		NoDefaultServerHeader: true,
		NoDefaultContentType:  true,
		SecureErrorLogMessage: true,
	})
}

type silence struct{}

func (silence) Printf(string, ...any) {}

// headRead runs before fasthttp waits for the first byte of a body of known length. That
// wait gets the body's own timeout, and a body that is too large is not waited for.
func (s *Server) headRead(head *fasthttp.RequestHeader) fasthttp.RequestConfig {
	length := int64(head.ContentLength())
	if length <= 0 {
		return fasthttp.RequestConfig{}
	}
	path, _, _ := strings.Cut(string(head.RequestURI()), "?")
	limit, ok := s.config.BodyLimit(methodName(head.Method()), path)
	if !ok {
		return fasthttp.RequestConfig{ReadTimeout: s.config.ReadTimeout}
	}
	if length > limit.Size {
		head.Set("Expect", "100-continue") // the only way to be asked first; handlers do not see it
	}
	return fasthttp.RequestConfig{ReadTimeout: limit.Pause}
}

// expect answers "Expect: 100-continue". A client is not invited to send a body that is
// already known to be refused.
func (s *Server) expect(fast *fasthttp.RequestCtx) int {
	h := copyHead(&fast.Request)
	limit, ok := s.config.BodyLimit(h.Method(), h.Path())
	if ok && h.checkFraming() == nil && int64(fast.Request.Header.ContentLength()) <= limit.Size {
		return http.StatusContinue
	}
	connOf(fast).serveRequest(fast)
	return fast.Response.StatusCode()
}

// reject answers a request that fasthttp could not read.
func (s *Server) reject(fast *fasthttp.RequestCtx, err error) {
	c := connOf(fast)
	if !c.started || c.socket.writeErr != nil || c.socket.evicted && c.socket.phase == inHead {
		c.socket.mute() // nothing was asked: a port probe, or a browser's spare connection
		return
	}
	c.serveUnreadable(fast, describe(&c.socket, err))
}

// describe says what is wrong with a request without quoting any of it.
func describe(s *socket, err error) error {
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		return ErrHeadTooLarge
	}
	switch {
	case s.phase == beforeBody && s.timedOut:
		return faultf(http.StatusRequestTimeout, "the body came too slowly: none of it arrived")
	case s.phase == beforeBody && errors.Is(err, io.ErrUnexpectedEOF):
		return faultf(http.StatusBadRequest, "the body ended before its first byte")
	case s.timedOut && s.quitting():
		return ErrShutdown
	case s.timedOut:
		return faultf(http.StatusRequestTimeout, "the request did not arrive within %v", s.config.ReadTimeout)
	case errors.Is(err, fasthttp.ErrUnsupportedTransferEncoding):
		return unknownCoding()
	case errors.Is(err, fasthttp.ErrDuplicateContentLength):
		return faultf(http.StatusBadRequest, "the request has more than one Content-Length")
	default:
		return faultf(http.StatusBadRequest, "the request is not valid HTTP/1.1: check its first line, its Host and its other headers")
	}
}
