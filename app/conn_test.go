package app_test

import (
	"bufio"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
)

// wirePatience ends a test that would otherwise hang. No passing test waits for it.
const wirePatience = 30 * time.Second

// wireApp returns an app with GET /ping and POST /size, which answers with its body's length.
func wireApp(config app.Config) (*app.App, *sharedLog) {
	log := new(sharedLog)
	if config.LogOutput == nil {
		config.LogOutput = log
	}
	a := app.New(config)
	a.Get("/ping", wirePong)
	a.Post("/size", wireSize)
	return a, log
}

func wirePong(c *app.Ctx) error { return c.Text(200, "pong") }
func wireSize(c *app.Ctx) error { return c.Text(200, fmt.Sprint(len(c.Body()))) }

func wireBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// A wire is a connection on which a test speaks HTTP itself.
type wire struct {
	net.Conn
	t  testing.TB
	in *bufio.Reader
}

func wireOn(t testing.TB, c net.Conn, err error, patience time.Duration) *wire {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	_ = c.SetDeadline(time.Now().Add(patience))
	return &wire{c, t, bufio.NewReader(c)}
}

func wireTCP(t testing.TB, addr string) *wire {
	t.Helper()
	c, err := net.Dial("tcp", addr)
	return wireOn(t, c, err, wirePatience)
}

func wireMemory(t *testing.T, client *apptest.Client) *wire {
	t.Helper()
	c, err := client.Dial(t.Context())
	return wireOn(t, c, err, 24*time.Hour)
}

func wireHead(method, path string, headers ...string) string {
	return method + " " + path + " HTTP/1.1\r\n" + strings.Join(append([]string{"Host: test"}, headers...), "\r\n") + "\r\n\r\n"
}

func wireGet(path string) string { return wireHead("GET", path) }

func wireDeclare(path string, length int, headers ...string) string {
	return wireHead("POST", path, append(headers, fmt.Sprint("Content-Length: ", length))...)
}

func (w *wire) send(text string) *wire {
	w.t.Helper()
	if _, err := io.WriteString(w, text); err != nil {
		w.t.Fatalf("sending %.40q: %v", text, err)
	}
	return w
}

// halfClose ends the sending side of the socket beneath any TLS.
func (w *wire) halfClose() *wire {
	w.t.Helper()
	socket := w.Conn
	if secure, ok := socket.(*tls.Conn); ok {
		socket = secure.NetConn()
	}
	if err := socket.(*net.TCPConn).CloseWrite(); err != nil {
		w.t.Fatal(err)
	}
	return w
}

// want reads the next response, which must have the status and contain text. An error must be
// a problem with the request's id.
func (w *wire) want(status int, text string) http.Header {
	w.t.Helper()
	res, err := http.ReadResponse(w.in, nil)
	if err != nil {
		w.t.Fatalf("want %d, got %v", status, err)
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err != nil || res.StatusCode != status || !strings.Contains(string(body), text) {
		w.t.Fatalf("want %d with %q, got %d %.300q (%v)", status, text, res.StatusCode, body, err)
	}
	if status >= 400 {
		var p app.Problem
		if json.Unmarshal(body, &p) != nil || p.Status != status || p.RequestID == "" ||
			p.RequestID != res.Header.Get("X-Request-Id") || res.Header.Get("Content-Type") != "application/problem+json" {
			w.t.Fatalf("not a problem with a request id: %v %s", res.Header, body)
		}
	}
	if status == http.StatusServiceUnavailable && res.Header.Get("Retry-After") == "" {
		w.t.Fatal("a 503 without Retry-After")
	}
	if res.Close {
		res.Header.Set("Connection", "close")
	}
	return res.Header
}

func (w *wire) wantClosed() {
	w.t.Helper()
	if rest, err := io.ReadAll(w.in); err != nil || len(rest) > 0 {
		w.t.Fatalf("want a clean close, got %.200q (%v)", rest, err)
	}
}

func wireReceive[T any](t testing.TB, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(wirePatience):
		t.Fatal("it never happened")
	}
	return v
}

// wireEventually polls for what a real socket gives no signal of.
func wireEventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(began) > wirePatience {
			t.Fatalf("it never happened: %s", what)
		}
	}
}

func wireWantIdle(t testing.TB, a *app.App) {
	t.Helper()
	wireEventually(t, "every gauge back at zero", func() bool { return a.Stats() == app.Stats{} })
}

// wireWantElapsed allows the slack that timeouts have.
func wireWantElapsed(t testing.TB, began time.Time, want time.Duration) {
	t.Helper()
	if got := time.Since(began); got < want || got > want+want/32 {
		t.Errorf("it took %v, want %v", got, want)
	}
}

// wireCertificate returns settings that name a new certificate, and a client's that trust it.
func wireCertificate(t *testing.T) (app.Config, *tls.Config) {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	public, private, err := ed25519.GenerateKey(nil)
	must(err)
	self := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{"app.test"}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(nil, self, self, public, private)
	must(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(err)
	config := app.Config{TLSCert: filepath.Join(t.TempDir(), "cert.pem"), TLSKey: filepath.Join(t.TempDir(), "key.pem")}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	must(os.WriteFile(config.TLSCert, certPEM, 0o600))
	must(os.WriteFile(config.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	return config, &tls.Config{RootCAs: roots, ServerName: "app.test", NextProtos: []string{"h2", "http/1.1"}}
}

func wireTLS(t *testing.T, addr string, trust *tls.Config) *wire {
	t.Helper()
	c, err := tls.Dial("tcp", addr, trust)
	return wireOn(t, c, err, wirePatience)
}

// wireEachTransport runs test on real sockets: plain, with the app's TLS, and with a listener's.
func wireEachTransport(t *testing.T, test func(t *testing.T, a *app.App, serve func() (dial func() *wire))) {
	for _, transport := range []string{"plain", "TLS", "TLS listener"} {
		t.Run(transport, func(t *testing.T) {
			files, trust := wireCertificate(t)
			var config app.Config
			if transport == "TLS" {
				config = files
			}
			a, _ := wireApp(config)
			test(t, a, func() func() *wire {
				ln, err := net.Listen("tcp", "127.0.0.1:0")
				if err != nil {
					t.Fatal(err)
				}
				if transport == "TLS listener" {
					pair, err := tls.LoadX509KeyPair(files.TLSCert, files.TLSKey)
					if err != nil {
						t.Fatal(err)
					}
					ln = tls.NewListener(ln, &tls.Config{Certificates: []tls.Certificate{pair}})
				}
				serveListener(t, a, ln)
				return func() *wire {
					if transport == "plain" {
						return wireTCP(t, ln.Addr().String())
					}
					return wireTLS(t, ln.Addr().String(), trust)
				}
			})
			wireWantIdle(t, a)
		})
	}
}

func TestTLSPort(t *testing.T) {
	config, trust := wireCertificate(t)
	config.TLS = &tls.Config{NextProtos: []string{"h2"}}
	a, _ := wireApp(config)
	a.Get("/tls", func(c *app.Ctx) error { return c.Text(200, fmt.Sprint(c.TLS())) })
	ended := make(chan int, 2)
	a.UseOffLoop(func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error {
			c.OnEndOffLoop(func(r app.Result) { ended <- r.Status })
			return next(c)
		}
	})
	addr, _ := serveLoopback(t, a)

	plain := wireTCP(t, addr).send(wireDeclare("/size", 1<<20) + strings.Repeat("x", 1<<20))
	plain.want(400, "HTTPS")
	plain.wantClosed()
	if status := wireReceive(t, ended); status != 400 {
		t.Errorf("middleware saw %d", status)
	}

	secure := wireTLS(t, addr, trust)
	secure.send(wireGet("/tls")).want(200, "true")
	if got := secure.Conn.(*tls.Conn).ConnectionState().NegotiatedProtocol; got != "http/1.1" {
		t.Errorf("negotiated %q", got)
	}
}

func TestSilentTLSClientIsDropped(t *testing.T) {
	config, _ := wireCertificate(t)
	synctest.Test(t, func(t *testing.T) {
		a, _ := wireApp(config)
		began := time.Now()
		wireMemory(t, apptest.Start(t, a)).wantClosed()
		wireWantElapsed(t, began, a.Config().ReadTimeout)
	})
}

func TestHTTP10Connections(t *testing.T) {
	a, _ := wireApp(app.Config{})
	addr, _ := serveLoopback(t, a)
	w := wireTCP(t, addr)
	if h := w.send("GET /ping HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").want(200, "pong"); h.Get("Connection") != "keep-alive" {
		t.Errorf("headers: %v", h)
	}
	w.send("POST /size HTTP/1.0\r\nContent-Length: 3\r\n\r\nabc").want(200, "3")
	w.wantClosed()
}

func TestPipelinedRequestsAreAnsweredInOrder(t *testing.T) {
	wireEachTransport(t, func(t *testing.T, a *app.App, serve func() func() *wire) {
		a.Get("/slow/{n}", func(c *app.Ctx) error {
			if err := loop.Sleep(c, time.Millisecond); err != nil {
				return err
			}
			return c.Text(200, "slow "+c.Param("n"))
		})
		hidden := wireGet("/slow/hidden")
		var all strings.Builder
		for i := range 10 {
			all.WriteString(wireGet(fmt.Sprint("/slow/", i)) + wireDeclare("/size", 3) + "abc" +
				wireDeclare("/nowhere", len(hidden)) + hidden +
				wireHead("POST", "/size", "Transfer-Encoding: chunked") + "2\r\nab\r\n0\r\nTrailing: yes\r\n\r\n")
		}
		w := serve()().send(all.String())
		for i := range 10 {
			w.want(200, fmt.Sprint("slow ", i))
			w.want(200, "3")
			w.want(404, "")
			w.want(200, "2")
		}
	})
}

// Closing a socket that has unread bytes would reset it.
func TestUnreadBodyDoesNotResetAClosingConnection(t *testing.T) {
	a, _ := wireApp(app.Config{})
	addr, _ := serveLoopback(t, a)
	w := wireTCP(t, addr).send(wireDeclare("/nowhere", 60_000, "Connection: close") + strings.Repeat("x", 60_000))
	w.want(404, "")
	w.wantClosed()
}
