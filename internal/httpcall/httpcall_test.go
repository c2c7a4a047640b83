package httpcall_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/internal/httpcall"
)

// redirector is a transport that redirects /from, and notes the request that reaches /to.
type redirector struct {
	status            int
	location, arrived string
}

func (r *redirector) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if req.URL.Path == "/from" {
		w.Header().Set("Location", r.location)
		w.WriteHeader(r.status)
		return w.Result(), nil
	}
	var body []byte
	if req.Body != nil {
		body, _ = io.ReadAll(req.Body)
	}
	r.arrived = fmt.Sprintf("%s body=%s key=%s", req.Method, body, req.Header.Get("X-Api-Key"))
	if req.Host == "private.test" && !strings.EqualFold(req.URL.Hostname(), "a.test") {
		r.arrived += " with the first host's name"
	}
	return w.Result(), nil
}

func TestRedirects(t *testing.T) {
	const same, other, downgrade = "same", "other", "downgrade"
	for location, place := range map[string]string{
		"/to": same, "https://A.test:443/to": same,
		"https://b.test/to": other, "//b.test/to": other, "https://sub.a.test/to": other, "https://a.test:8443/to": other,
		"http://a.test/to": downgrade, "HTTP://a.test:443/to": downgrade,
	} {
		for _, call := range []string{"GET", "HEAD", "GET query", "POST", "POST row", "PUT row", "PATCH row", "DELETE", "OPTIONS"} {
			method, body, _ := strings.Cut(call, " ")
			key := map[string]string{same: "k"}[place]
			for _, status := range []int{301, 302, 303, 307, 308} {
				want, wantStatus := "", http.StatusOK
				switch {
				case place == downgrade:
					wantStatus = status
				case call == "GET", call == "HEAD", status >= 307 && place == same:
					want = method + " body=" + body + " key=" + key
				case status == 303:
					want = "GET body= key=" + key
				default:
					wantStatus = status
				}
				upstream := &redirector{status: status, location: location}
				header := http.Header{"X-Api-Key": {"k"}, "Host": {"private.test"}}
				res, err := httpcall.Do(t.Context(), &http.Client{Transport: upstream}, method, "https://a.test/from", header, []byte(body))
				if err != nil {
					t.Fatal(err)
				}
				if res.Body.Close(); res.StatusCode != wantStatus || upstream.arrived != want {
					t.Errorf("%s, %d to %s: got %d and %q, want %d and %q", call, status, location, res.StatusCode, upstream.arrived, wantStatus, want)
				}
			}
		}
	}
}

func TestAClientsOwnRuleForRedirectsDecides(t *testing.T) {
	upstream := &redirector{status: http.StatusTemporaryRedirect, location: "https://b.test/to"}
	client := &http.Client{Transport: upstream, CheckRedirect: func(*http.Request, []*http.Request) error { return nil }}
	res, err := httpcall.Do(t.Context(), client, http.MethodPost, "https://a.test/from", http.Header{}, []byte("row"))
	if err != nil {
		t.Fatal(err)
	}
	if res.Body.Close(); upstream.arrived != "POST body=row key=" {
		t.Errorf("got %q", upstream.arrived)
	}
}

// A lossyConn drops what is written to it once lost is set, as a firewall that has forgotten it does.
type lossyConn struct {
	net.Conn
	lost *atomic.Bool
}

func (c lossyConn) Write(p []byte) (int, error) {
	if c.lost.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

type pipeListener chan net.Conn

func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
func (l pipeListener) Close() error   { close(l); return nil }

func (l pipeListener) Accept() (net.Conn, error) {
	if c, ok := <-l; ok {
		return c, nil
	}
	return nil, net.ErrClosed
}

func TestASilentHTTP2ConnectionIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var http2 http.Protocols
		http2.SetUnencryptedHTTP2(true)
		listener := make(pipeListener)
		server := &http.Server{Protocols: &http2, Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/slow" {
				time.Sleep(time.Minute)
			}
		})}
		go func() { _ = server.Serve(listener) }()
		defer server.Close()

		client := httpcall.NewClient()
		defer client.CloseIdleConnections()
		dialed := make(chan *atomic.Bool, 100)
		transport := client.Transport.(*http.Transport)
		transport.Proxy, transport.Protocols = nil, &http2
		transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			lost := new(atomic.Bool)
			dialed <- lost
			listener <- lossyConn{far, lost}
			return lossyConn{near, lost}, nil
		}
		get := func(path string, timeout time.Duration) error {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			res, err := httpcall.Do(ctx, client.Client, http.MethodGet, "http://upstream.test"+path, http.Header{}, nil)
			if err == nil {
				res.Body.Close()
			}
			return err
		}

		if err := get("/slow", time.Hour); err != nil || len(dialed) != 1 {
			t.Fatalf("a slow answer over a live connection gave %v, after %d dials", err, len(dialed))
		}
		(<-dialed).Store(true)
		for began := time.Now(); get("/", time.Second) != nil; {
			if time.Since(began) > 16*time.Second {
				t.Fatal("the dead connection is still in use")
			}
		}
		if len(dialed) != 1 {
			t.Errorf("it dialed %d more times", len(dialed))
		}
	})
}
