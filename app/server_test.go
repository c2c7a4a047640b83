package app_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/oneloop-go/oneloop/app"
)

func TestUnreadableRequestsGetProblems(t *testing.T) {
	a, log := wireApp(app.Config{LogLevel: "debug"})
	addr, stop := serveLoopback(t, a)
	const secret = "Authorization: Bearer hunter2hunter2"
	for name, c := range map[string]struct {
		request string
		status  int
		detail  string
	}{
		"not HTTP":       {"hello\r\n\r\n", 400, "not valid HTTP"},
		"no Host":        {"GET /ping HTTP/1.1\r\n" + secret + "\r\n\r\n", 400, "Host"},
		"bad header":     {wireHead("GET", "/ping?token=hunter2", secret+"\x00"), 400, "headers"},
		"bad length":     {wireHead("POST", "/size", "Content-Length: -4"), 400, ""},
		"two lengths":    {wireDeclare("/size", 1, "Content-Length: 2") + "ab", 400, "Content-Length"},
		"huge header":    {wireHead("GET", "/ping", secret, "Cookie: a="+strings.Repeat("x", 1<<20)), 431, "16"},
		"huge path":      {wireGet("/" + strings.Repeat("x", 20_000)), 431, "limit"},
		"unknown coding": {wireHead("POST", "/size", "Transfer-Encoding: gzip"), 501, "chunked"},
	} {
		t.Run(name, func(t *testing.T) {
			w := wireTCP(t, addr).send(c.request)
			w.want(c.status, c.detail)
			w.wantClosed()
		})
	}
	wireTCP(t, addr).halfClose().wantClosed() // a port probe gets no answer
	wireWantIdle(t, a)
	if err := stop(); err != nil || strings.Contains(log.String(), "hunter2") {
		t.Errorf("shutdown: %v; log: %s", err, log)
	}
}

func TestSevenKilobyteCookie(t *testing.T) {
	a, _ := wireApp(app.Config{})
	a.Get("/cookie", func(c *app.Ctx) error { return c.Text(200, c.Cookie("big")) })
	addr, _ := serveLoopback(t, a)
	value := strings.Repeat("v", 7000)
	wireTCP(t, addr).send(wireHead("GET", "/cookie", "Cookie: big="+value)).want(200, value)
}

// A wireFaultyListener fails with each of its faults before it accepts anything.
type wireFaultyListener struct {
	net.Listener
	faults []error
}

func (l *wireFaultyListener) Accept() (net.Conn, error) {
	if len(l.faults) == 0 {
		return l.Listener.Accept()
	}
	fault := l.faults[0]
	l.faults = l.faults[1:]
	return nil, fault
}

func wireFaulty(t *testing.T, faults ...error) net.Listener {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return &wireFaultyListener{ln, faults}
}

func TestAcceptOutlastsPassingFaults(t *testing.T) {
	a, log := wireApp(app.Config{})
	ln := wireFaulty(t, &net.OpError{Op: "accept", Err: os.NewSyscallError("accept", syscall.EMFILE)}, syscall.ENFILE, syscall.ECONNABORTED)
	stop := serveListener(t, a, ln)
	wireTCP(t, ln.Addr().String()).send(wireGet("/ping")).want(200, "pong")
	if err := stop(); err != nil || len(log.lines("cannot accept connections; retrying")) != 1 {
		t.Errorf("shutdown: %v; want one warning in: %s", err, log)
	}
}

func TestBrokenListenerEndsServe(t *testing.T) {
	for _, fault := range []error{errors.New("broken"), os.NewSyscallError("accept", syscall.EINVAL)} {
		a, _ := wireApp(app.Config{})
		if err := a.Serve(t.Context(), wireFaulty(t, fault)); !errors.Is(err, fault) {
			t.Errorf("Serve returned %v, want %v", err, fault)
		}
	}
}

// BenchmarkPipelinedJSON counts one request as an operation. Its client allocates nothing.
func BenchmarkPipelinedJSON(b *testing.B) {
	type greeting struct {
		Message string `json:"message"`
	}
	hello := &greeting{"Hello, World!"}
	a := app.New(app.Config{LogLevel: "off"})
	a.Get("/json", func(c *app.Ctx) error { return c.JSON(200, hello) })
	addr, _ := serveLoopback(b, a)
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		b.Fatal(err)
	}
	defer conn.Close()

	// Every response has the length of the first.
	var first bytes.Buffer
	probe := wireTCP(b, addr)
	probe.in.Reset(io.TeeReader(probe.Conn, &first))
	probe.send(wireGet("/json")).want(http.StatusOK, hello.Message)

	const depth = 16
	requests, responses := []byte(strings.Repeat(wireGet("/json"), depth)), make([]byte, depth*first.Len())
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if i%depth != 0 {
			continue
		}
		if _, err := conn.Write(requests); err != nil {
			b.Fatal(err)
		}
		if _, err := io.ReadFull(conn, responses); err != nil {
			b.Fatal(err)
		}
	}
	if n := bytes.Count(responses, []byte(hello.Message)); n != depth {
		b.Fatalf("the last batch has %d greetings", n)
	}
}
