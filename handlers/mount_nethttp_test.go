package handlers_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
)

var noLog = log.New(io.Discard, "", 0)

func underNetHTTP(t *testing.T, pattern string, handler http.Handler) (addr string) {
	mux := http.NewServeMux()
	mux.Handle(pattern, handler)
	server := httptest.NewUnstartedServer(mux)
	server.Config.ErrorLog = noLog
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func underMount(t *testing.T, pattern string, handler http.Handler) (addr string) {
	a := quietApp()
	handlers.Mount(a, pattern, handler)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	served := make(chan error)
	go func() { served <- a.Serve(t.Context(), listener) }()
	t.Cleanup(func() { must(t, <-served) })
	return listener.Addr().String()
}

// exchange sends a request as it is written, and describes the response apart from its framing.
// It closes headersRead once those have come.
func exchange(t *testing.T, addr, request string, headersRead chan struct{}) string {
	conn, err := net.Dial("tcp", addr)
	must(t, err)
	defer conn.Close()
	must(t, conn.SetDeadline(time.Now().Add(20*time.Second)))
	_, err = io.WriteString(conn, request)
	must(t, err)
	method, _, _ := strings.Cut(request, " ")
	from := bufio.NewReader(conn)
	res, err := http.ReadResponse(from, &http.Request{Method: method})
	for err == nil && res.StatusCode < http.StatusOK {
		res.Body.Close()
		res, err = http.ReadResponse(from, &http.Request{Method: method})
	}
	close(headersRead)
	must(t, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	res.Header.Del("Date")
	if method != http.MethodHead {
		res.Header.Del("Content-Length")
	}
	return fmt.Sprintf("%d %v close=%v, %d bytes %.400q, error %v", res.StatusCode, res.Header, res.Close, len(body), body, err)
}

func describeRequest(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	_, server := r.Context().Value(http.ServerContextKey).(*http.Server)
	fmt.Fprintln(w, r.Method, r.Host, r.RequestURI, r.URL, r.URL.Path, r.Proto, r.ProtoMinor, r.Close, r.Pattern, r.PathValue("id"),
		r.Header, r.ContentLength, string(body), err, r.Body.Close(), host, r.TLS, server)
}

func TestMountAnswersAsNetHTTPDoes(t *testing.T) {
	const get, head = "GET /a HTTP/1.1\r\nHost: h\r\n\r\n", "HEAD /a HTTP/1.1\r\nHost: h\r\n\r\n"
	type writer = http.ResponseWriter
	flush := func(w writer) error { return http.NewResponseController(w).Flush() }
	proxyTo := func(upstream http.HandlerFunc) http.HandlerFunc {
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: underNetHTTP(t, "/", upstream)})
		proxy.ErrorLog, proxy.Transport = noLog, &http.Transport{DisableKeepAlives: true}
		return proxy.ServeHTTP
	}
	gates := make(chan chan struct{}, 1) // holds the present exchange's headersRead

	for _, c := range []struct {
		name, pattern, request string
		handler                http.HandlerFunc
		shows                  string
	}{
		{"a GET", "/a/", "GET /a/b%2Fc?q=%zz HTTP/1.1\r\nHost: h:1\r\nx-a: 1\r\nX-A: 2\r\n\r\n", describeRequest, "127.0.0.1 <nil> true"},
		{"a POST", "POST /a/{id}", "POST /a/x%20y HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\nhi", describeRequest, "POST /a/{id} x y"},
		{"an empty POST", "/{rest...}", "POST /a HTTP/1.1\r\nHost: h\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", describeRequest, "Content-Length:[0]"},
		{"HTTP/1.0", "/", "GET /a HTTP/1.0\r\n\r\n", describeRequest, "HTTP/1.0 0 true"},
		{"no answer", "/", get, func(writer, *http.Request) {}, "200"},
		{"headers", "/", get, func(w writer, _ *http.Request) {
			h := w.Header()
			h["x-raw"], h["Bad Name"], h["X-Two"], h["X-Line"], h["Connection"] = []string{"1"}, []string{"2"}, []string{"3", "4"}, []string{"5\n6"}, []string{"close"}
			w.WriteHeader(http.StatusEarlyHints)
			w.WriteHeader(http.StatusTeapot)
			w.WriteHeader(http.StatusOK)
			h.Set("X-Late", "7")
		}, "418"},
		{"sniffing across writes", "/", get, func(w writer, _ *http.Request) { fmt.Fprint(w, "<ht"); fmt.Fprint(w, "ml>") }, "text/html"},
		{"sniffing a long body", "/", get, func(w writer, _ *http.Request) { fmt.Fprint(w, "<html>", prose) }, "text/html"},
		{"a body where none is allowed", "/", get, func(w writer, _ *http.Request) {
			w.WriteHeader(http.StatusNoContent)
			_, empty := w.Write(nil)
			if _, err := fmt.Fprint(w, "x"); empty != nil || !errors.Is(err, http.ErrBodyNotAllowed) {
				t.Errorf("writes after a 204 gave %v and %v", empty, err)
			}
		}, "204"},
		{"a HEAD with a body", "/", head, func(w writer, _ *http.Request) { fmt.Fprint(w, "<html>") }, "Content-Length:[6]"},
		{"a HEAD with a length", "/", head, func(w writer, _ *http.Request) {
			w.Header().Set("Content-Type", "text/csv")
			w.Header().Set("Content-Length", "7")
		}, "Content-Length:[7]"},
		{"a HEAD with neither", "/", head, func(writer, *http.Request) {}, "200 map[]"},
		{"headers before any body", "/", get, func(w writer, _ *http.Request) {
			w.WriteHeader(http.StatusAccepted)
			err := flush(w)
			<-<-gates
			fmt.Fprint(w, err)
		}, "202 map[]"},
		{"a controller", "/", get, func(w writer, _ *http.Request) {
			rc, later := http.NewResponseController(w), time.Now().Add(time.Hour)
			_, notifies := w.(http.CloseNotifier) //nolint:staticcheck // others still use it
			fmt.Fprint(w, rc.SetReadDeadline(later), rc.SetWriteDeadline(later), rc.EnableFullDuplex(), notifies)
		}, "<nil> <nil> <nil> true"},
		{"a write past its deadline", "/", get, func(w writer, _ *http.Request) {
			fmt.Fprint(w, "part")
			_ = flush(w)
			<-<-gates
			_ = http.NewResponseController(w).SetWriteDeadline(time.Unix(1, 0))
			if fmt.Fprint(w, "more"); !errors.Is(flush(w), os.ErrDeadlineExceeded) {
				t.Error("the flush did not time out")
			}
		}, "unexpected EOF"},
		{"an abort", "/", get, func(w writer, _ *http.Request) { fmt.Fprint(w, "part"); _ = flush(w); panic(http.ErrAbortHandler) }, "unexpected EOF"},
		{"an abort before any body", "/", get, func(w writer, _ *http.Request) { _ = flush(w); panic(http.ErrAbortHandler) }, "unexpected EOF"},
		{"a length that is not met", "/", get, func(w writer, _ *http.Request) {
			w.Header().Set("Content-Length", "9")
			fmt.Fprint(w, "part")
			_ = flush(w)
		}, "unexpected EOF"},
		{"a proxy", "/", get, proxyTo(func(w writer, _ *http.Request) {
			w.Header().Set("Content-Type", "text/csv")
			_ = flush(w)
			<-<-gates
			fmt.Fprint(w, prose)
		}), "100000 bytes"},
		{"a proxy whose upstream dies", "/", get, proxyTo(func(w writer, _ *http.Request) {
			fmt.Fprint(w, "row\n")
			_ = flush(w)
			panic(http.ErrAbortHandler)
		}), `"row\n", error unexpected EOF`},
	} {
		t.Run(c.name, func(t *testing.T) {
			answer := func(addr string) string {
				gate := make(chan struct{})
				select {
				case <-gates:
				default:
				}
				gates <- gate
				return exchange(t, addr, c.request, gate)
			}
			theirs, ours := answer(underNetHTTP(t, c.pattern, c.handler)), answer(underMount(t, c.pattern, c.handler))
			if ours != theirs || !strings.Contains(ours, c.shows) {
				t.Errorf("want the same, with %q:\nnet/http: %s\nMount:    %s", c.shows, theirs, ours)
			}
		})
	}
}

func TestMountDescribesTheConnection(t *testing.T) {
	model := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer model.Close()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", model.TLS)
	must(t, err)
	a := quietApp()
	handlers.Mount(a, "/", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Context().Value(http.LocalAddrContextKey), " ", tls.VersionName(r.TLS.Version))
	}))
	served := make(chan error)
	go func() { served <- a.Serve(t.Context(), listener) }()
	t.Cleanup(func() { must(t, <-served) })
	res, err := model.Client().Get("https://" + listener.Addr().String())
	must(t, err)
	defer res.Body.Close()
	if got, _ := io.ReadAll(res.Body); string(got) != listener.Addr().String()+" TLS 1.3" {
		t.Errorf("got %q", got)
	}
}

func TestMountCleansUpAfterAHandler(t *testing.T) {
	left := make(chan string, 1)
	client := mounted(t, func(_ http.ResponseWriter, r *http.Request) {
		if err := r.ParseMultipartForm(0); err != nil {
			t.Error(err)
		}
		file, _, _ := r.FormFile("f")
		defer file.Close()
		left <- file.(*os.File).Name()
	})
	form := "--b\r\nContent-Disposition: form-data; name=f; filename=a\r\n\r\ntext\r\n--b--\r\n"
	want(t, client.WithHeader("Content-Type", "multipart/form-data; boundary=b").Post("/", form), 200)
	if _, err := os.Stat(<-left); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the upload's temporary file is left: %v", err)
	}
}

func TestMountFailsAWriteThatWaitsPastItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failed := make(chan error)
		client := mounted(t, func(w http.ResponseWriter, _ *http.Request) {
			err := http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Second))
			for err == nil {
				_, err = io.WriteString(w, prose)
			}
			failed <- err
		})
		began := time.Now()
		res := open(t.Context(), t, client, "/")
		defer res.Body.Close()
		if err := <-failed; !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(began) != time.Second {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
		if _, err := io.ReadAll(res.Body); err == nil {
			t.Error("the response looks whole")
		}
	})
}

func TestMountTellsASilentStreamThatItsClientLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		told := make(chan error)
		client := mounted(t, func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			<-w.(http.CloseNotifier).CloseNotify() //nolint:staticcheck // others still use it
			told <- r.Context().Err()
		})
		open(t.Context(), t, client, "/").Body.Close()
		if err := <-told; !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
}

func TestMountRefusesAStatusThatItCannotSend(t *testing.T) {
	for _, status := range []int{0, 99, http.StatusSwitchingProtocols, 1000} {
		want(t, mounted(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }).Get("/"), 500)
	}
}

func TestMountWarnsOnceOfTrailers(t *testing.T) {
	var logged strings.Builder
	a := app.New(app.Config{LogOutput: &logged})
	handlers.Mount(a, "/", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set(http.TrailerPrefix+"Sum", "1") }))
	client := apptest.Start(t, a)
	want(t, client.Get("/"), 200, "Sum", "")
	want(t, client.Get("/"), 200)
	if must(t, client.Shutdown()); strings.Count(logged.String(), "set trailers") != 1 {
		t.Error(&logged)
	}
}
