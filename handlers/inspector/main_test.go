package inspector_test

import (
	"context"
	"io"
	"net"
	"testing"

	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/handlers/inspector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) } // fasthttp's clock never ends

func anybody(next app.Handler) app.Handler { return next }

func pingApp() *app.App {
	a := app.New(app.Config{LogOutput: io.Discard})
	a.Get("/ping", func(c *app.Ctx) error { return c.Text(200, "pong") })
	return a
}

func inspected(opts inspector.Options) *app.App {
	a := pingApp()
	inspector.Mount(a, opts)
	return a
}

func serveOn(t testing.TB, a *app.App, ln net.Listener) {
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- a.Serve(ctx, ln) }()
	t.Cleanup(func() {
		cancel()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
}

// serve returns the app's address on loopback.
func serve(t *testing.T, a *app.App) string {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	serveOn(t, a, ln)
	return ln.Addr().String()
}

type source struct {
	File, Function, Text string
	Line                 int
}

// A scene is a trace, or what the live view shares with one.
type scene struct {
	Version int
	Cut     string
	Opening int
	Work    map[int]struct {
		Kind, Route string
		Source      source
	}
	Events []struct {
		Work, Worker     int
		To, Pool, Output string
		Site             source
	}
}
