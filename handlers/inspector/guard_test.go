package inspector_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/handlers/inspector"
)

func exchange(t *testing.T, addr, head string) (status int, body string) {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, strings.ReplaceAll(head+"\n\n", "\n", "\r\n"))
	res, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	text, _ := io.ReadAll(res.Body)
	return res.StatusCode, string(text)
}

var routes = []string{"GET /_loop", "GET /_loop/", "GET /_loop/live", "GET /_loop/stalls", "POST /_loop/record", "POST /_loop/stop"}

func TestOnlyLocalClientsByDefault(t *testing.T) {
	addr := serve(t, inspected(inspector.Options{}))
	const local = "HTTP/1.1\nHost: localhost:8080"
	for rest, refusal := range map[string]string{
		local:                        "",
		"HTTP/1.1\nHost: 127.0.0.1":  "",
		"HTTP/1.1\nHost: [::1]:8080": "",
		local + "\nSec-Fetch-Site: same-origin\nOrigin: http://localhost:8080": "",
		local + "\nSec-Fetch-Site: none":                                       "",

		local + "\nForwarded: for=192.0.2.1":    "proxy",
		local + "\nx-forwarded-for: 127.0.0.1":  "proxy",
		local + "\nX-Forwarded-Proto:":          "proxy",
		local + "\nX-Real-IP: 192.0.2.1":        "proxy",
		local + "\nVia: 1.1 edge":               "proxy",
		"HTTP/1.0\nHost: 127.0.0.1:8080":        "HTTP/1.0",
		"HTTP/1.1\nHost: localhost.example.com": "host",
		"HTTP/1.1\nHost: 192.0.2.1":             "host",
		local + "\nSec-Fetch-Site: cross-site":  "another site",
		local + "\nSec-Fetch-Site: same-site":   "another site",
		local + "\nOrigin: http://localhost:81": "another site",
		local + "\nOrigin: null":                "another site",
	} {
		for _, route := range routes {
			status, body := exchange(t, addr, route+" "+rest+"\nContent-Length: 0")
			if refusal == "" && status >= 300 || refusal != "" && (status != 403 || !strings.Contains(body, refusal)) {
				t.Errorf("%s %q: got %d %.200s, want refusal %q", route, rest, status, body, refusal)
			}
		}
	}

	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	serveOn(t, inspected(inspector.Options{}), farListener{ln})
	if status, body := exchange(t, ln.Addr().String(), "GET /_loop "+local); status != 403 || !strings.Contains(body, "not from a loopback") {
		t.Errorf("a peer that is not on loopback got %d %.200s", status, body)
	}
}

// A farListener says that its connections come from another machine.
type farListener struct{ net.Listener }

func (l farListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return farConn{conn}, nil
}

type farConn struct{ net.Conn }

func (farConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)} }

func TestAuthDecides(t *testing.T) {
	addr := serve(t, inspected(inspector.Options{Auth: func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error {
			if c.Cookie("pass") != "yes" {
				return app.Errorf(401, "who are you?")
			}
			return next(c)
		}
	}}))
	const relayed = " HTTP/1.0\nHost: example.com\nVia: 1.1 edge\nCookie: pass=yes\nContent-Length: 0"
	for _, route := range routes {
		if status, _ := exchange(t, addr, route+" HTTP/1.1\nHost: localhost\nContent-Length: 0"); status != 401 {
			t.Errorf("%s: a local stranger got %d", route, status)
		}
		if status, _ := exchange(t, addr, route+relayed); status >= 300 {
			t.Errorf("%s: a known user got %d", route, status)
		}
		status, _ := exchange(t, addr, route+relayed+"\nSec-Fetch-Site: cross-site")
		if (status == 403) != strings.HasPrefix(route, "POST") {
			t.Errorf("%s: another site got %d", route, status)
		}
	}
}

func TestMistakesPanic(t *testing.T) {
	for want, mount := range map[string]func(){
		`"loop" is not a path`:          func() { inspected(inspector.Options{Prefix: "loop"}) },
		`"//example.com" is not a path`: func() { inspected(inspector.Options{Probe: "//example.com"}) },
		"needs a label":                 func() { inspected(inspector.Options{Buttons: []inspector.Button{{Path: "/"}}}) },
		"has an inspector already":      func() { inspector.Mount(inspected(inspector.Options{}), inspector.Options{Prefix: "/b"}) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("the panic is %q", got)
				}
			}()
			mount()
		})
	}
}
