package app_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/oneloop-go/oneloop/app"
)

// framingApp counts the calls of GET /hidden, which the tests send only inside other requests.
func framingApp(t *testing.T) (addr string) {
	a, _ := wireApp(app.Config{})
	a.Handle("", "/any", wireSize)
	a.Handle("", "/unread", wirePong, app.StreamBody(app.MiB))
	var calls atomic.Int64
	a.Get("/hidden", func(*app.Ctx) error { calls.Add(1); return nil })
	t.Cleanup(func() {
		if n := calls.Load(); n != 0 {
			t.Errorf("a body ran as a request %d times", n)
		}
	})
	addr, _ = serveLoopback(t, a)
	return addr
}

// wantLast reads one response, which must be the connection's last.
func (w *wire) wantLast(status int) {
	w.t.Helper()
	all, err := io.ReadAll(w.in)
	if text := string(all); err != nil || !strings.HasPrefix(text, fmt.Sprint("HTTP/1.1 ", status)) ||
		!strings.Contains(text, "\r\nConnection: close\r\n") || strings.Count(text, "\r\n\r\n") != 1 {
		w.t.Fatalf("want only a %d with Connection: close, got %q (%v)", status, text, err)
	}
}

func TestAmbiguousFramingIsRefusedAndClosed(t *testing.T) {
	addr := framingApp(t)
	const te, cl = "Transfer-Encoding: ", "Content-Length: "
	for headers, status := range map[string]int{
		te + "identity":                         501,
		"tRANSFER-eNCODING:\tIDENTITY ":         501,
		te + "identity\r\n" + cl + "0":          501,
		cl + "5\r\n" + te + "identity":          501,
		te + "identity\r\nExpect: 100-continue": 501,
		te + "identity\r\n" + te + "chunked":    501,
		te + "chunked\r\n" + te + "chunked":     501,
		te + "identity, chunked":                501,
		te + "chunked, identity":                501,
		te + "chunked,":                         501,
		te + "chunked;q=1":                      501,
		te + `"chunked"`:                        501,
		te + "chun\u212aed":                     501,
		te:                                      501,
		te + "\r\n chunked":                     501,
		te + "\r\n identity":                    501,
		te + "chunked\r\n ":                     501,
		te + "\vchunked":                        400,
		"Transfer-Encoding : chunked":           400,
		te + "chunked\r\n" + cl + "5":           400,
		cl + "0\r\n" + te + "chunked":           400,
		cl + "5\r\n" + cl + "5":                 400,
		cl + "5, 5":                             400,
		cl + "+5":                               400,
		cl + "-0":                               400,
		cl + "0x5":                              400,
		cl + "5 5":                              400,
		cl + "18446744073709551621":             400,
		cl:                                      400,
		cl + "\r\n 5":                           400,
		"Content-Length\t: 5":                   400,
		"A: b\n" + cl + "5":                     400,
		"A: b\r" + cl + "5":                     400,
		"A: b\n" + te + "chunked":               400,
		"A: b\r\n\nGET /hidden HTTP/1.1\r\nHost: in": 400,
	} {
		t.Run(headers, func(t *testing.T) {
			for _, method := range []string{"POST", "GET", "HEAD"} {
				for _, path := range []string{"/any", "/unread", "/nowhere"} {
					for _, body := range []string{wireGet("/hidden"), "0\r\n\r\n" + wireGet("/hidden")} {
						w := wireTCP(t, addr).send(wireHead(method, path, headers) + body)
						w.wantLast(status)
						w.Close()
					}
				}
			}
		})
	}
	for _, coding := range []string{"chunked", "identity"} {
		old := "POST /any HTTP/1.0\r\nConnection: keep-alive\r\n" + te + coding + "\r\n\r\n0\r\n\r\n"
		wireTCP(t, addr).send(old + wireGet("/hidden")).wantLast(501)
	}
}

func TestBadChunksEndTheConnection(t *testing.T) {
	addr := framingApp(t)
	for _, chunks := range []string{
		"\r\n", "-1\r\n", "+1\r\na\r\n0\r\n\r\n", "0x1\r\na\r\n0\r\n\r\n", " 1\r\na\r\n0\r\n\r\n", "1 1\r\na\r\n0\r\n\r\n",
		"10000000000000000\r\n\r\n", "1\na\r\n0\r\n\r\n", "1;a\nb\r\na\r\n0\r\n\r\n", "1\ra\r\n0\r\n\r\n", "1\r\na\n0\r\n\r\n",
		"1\r\nabc0\r\n\r\n", "0\n\r\n", "0\r\n", "0\r\nContent-Length: 5\r\n\r\n",
	} {
		t.Run(chunks, func(t *testing.T) {
			for path, status := range map[string]int{"/any": 400, "/unread": 200, "/nowhere": 404} {
				request := wireHead("POST", path, "Transfer-Encoding: chunked") + chunks
				wireTCP(t, addr).send(request + wireGet("/hidden")).wantLast(status)
			}
		})
	}
}

func TestEveryMethodsBodyIsABody(t *testing.T) {
	w, hidden := wireTCP(t, framingApp(t)), wireGet("/hidden")
	for _, method := range []string{"GET", "HEAD", "DELETE", "OPTIONS"} {
		for _, request := range []string{
			wireHead(method, "/any", fmt.Sprintf("content-length:\t00%d ", len(hidden))) + hidden,
			wireHead(method, "/any", "TRANSFER-ENCODING:Chunked\t") + fmt.Sprintf("%X;a=b\r\n%s\r\n0\r\n\r\n", len(hidden), hidden),
		} {
			res, err := http.ReadResponse(w.send(request).in, &http.Request{Method: method})
			if err != nil || res.StatusCode != http.StatusOK || res.ContentLength != 2 {
				t.Fatalf("%q got %+v (%v)", request, res, err)
			}
			res.Body.Close()
			w.send(wireGet("/ping")).want(200, "pong")
		}
	}
}
