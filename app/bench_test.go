package app_test

import (
	"encoding/json"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/oneloop-go/oneloop/app"
)

// A replayConn sends the same pipelined requests over and over and discards the answers, so that
// a benchmark times the server and not the kernel.
type replayConn struct {
	net.Conn
	batch  string
	left   int
	closed chan struct{}
}

func newReplayConn(b *testing.B) *replayConn {
	const depth = 16
	b.ReportAllocs()
	return &replayConn{batch: strings.Repeat(wireGet("/json"), depth), left: b.N / depth, closed: make(chan struct{})}
}

func (c *replayConn) Read(p []byte) (int, error) {
	if c.left--; c.left < 0 {
		return 0, io.EOF
	}
	return copy(p, c.batch), nil
}

func (c *replayConn) Write(p []byte) (int, error)      { return len(p), nil }
func (c *replayConn) Close() error                     { close(c.closed); return nil }
func (c *replayConn) RemoteAddr() net.Addr             { return new(net.TCPAddr) }
func (c *replayConn) SetReadDeadline(time.Time) error  { return nil }
func (c *replayConn) SetWriteDeadline(time.Time) error { return nil }

// A oneConn listener accepts one connection.
type oneConn chan net.Conn

func (l oneConn) Accept() (net.Conn, error) {
	if c := <-l; c != nil {
		return c, nil
	}
	return nil, net.ErrClosed
}

func (l oneConn) Close() error {
	select {
	case l <- nil:
	default:
	}
	return nil
}

func (oneConn) Addr() net.Addr { return new(net.TCPAddr) }

type greeting struct {
	Message string `json:"message"`
}

func BenchmarkDispatch(b *testing.B) {
	b.Run("oneloop", func(b *testing.B) {
		a, c, ln := mutedApp(), newReplayConn(b), make(oneConn, 1)
		a.Get("/json", func(c *app.Ctx) error { return c.JSON(200, greeting{"Hello, World!"}) })
		ln <- c
		serveListener(b, a, ln)
		<-c.closed
	})
	b.Run("fasthttp", func(b *testing.B) {
		_ = fasthttp.ServeConn(newReplayConn(b), func(c *fasthttp.RequestCtx) {
			c.SetContentType("application/json")
			_ = json.NewEncoder(c).Encode(greeting{"Hello, World!"})
		})
	})
}
