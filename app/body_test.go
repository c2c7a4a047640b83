package app_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
)

func wireChunked(path, body string, headers ...string) string {
	return wireHead("POST", path, append(headers, "Transfer-Encoding: chunked")...) + fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(body), body)
}

func wireGzip(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	w.Name = "body"
	_, _ = w.Write([]byte(text)) // memory takes it
	w.Close()
	return packed.String()
}

func TestOversizedUploadCanReadIts413(t *testing.T) {
	body := strings.Repeat("x", 8<<20)
	wireEachTransport(t, func(t *testing.T, _ *app.App, serve func() func() *wire) {
		dial := serve()
		// Each is written in full before anything is read.
		for _, request := range []string{
			wireDeclare("/size", len(body)) + body,
			wireChunked("/size", body),
			wireDeclare("/size", len(body), "Expect: 100-continue"),
			wireDeclare("/size?none=sent", len(body)),
		} {
			w := dial().send(request)
			w.want(413, "4")
			w.wantClosed()
		}
	})
}

func TestOversizedBodyIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := wireApp(app.Config{})
		a.Post("/small", wireSize, app.MaxBody(10))
		a.Use(func(next app.Handler) app.Handler {
			return func(c *app.Ctx) error {
				c.SetHeader("Saw", c.Route()+c.Header("Expect"))
				return next(c)
			}
		})
		began := time.Now()
		h := wireMemory(t, apptest.Start(t, a)).send(wireDeclare("/small", 11)).want(413, "10")
		wireWantElapsed(t, began, 0)
		if h.Get("Saw") != "POST /small" {
			t.Errorf("middleware saw %q", h.Get("Saw"))
		}
	})
}

func TestBodyLimitIsExact(t *testing.T) {
	const limit = 100_000
	a, _ := wireApp(app.Config{MaxBody: limit})
	a.Post("/boundless", wireSize, app.MaxBody(math.MaxInt64))
	addr, _ := serveLoopback(t, a)
	for size, status := range map[int]int{1: 200, limit: 200, limit + 1: 413} {
		body := strings.Repeat("x", size)
		want := map[int]string{200: fmt.Sprint(size), 413: "limit"}[status]
		packed := wireGzip(body)
		wireTCP(t, addr).send(wireDeclare("/size", size)+body).want(status, want)
		wireTCP(t, addr).send(wireChunked("/size", body)).want(status, want)
		wireTCP(t, addr).send(wireDeclare("/size", len(packed), "Content-Encoding: gzip")+packed).want(status, want)
		wireTCP(t, addr).send(wireChunked("/size", packed, "Content-Encoding: GZIP")).want(status, want)
		wireTCP(t, addr).send(wireChunked("/boundless", body)).want(200, fmt.Sprint(size))
	}
	wireWantIdle(t, a)
}

func TestExpectContinueInvitesOnlyWantedBodies(t *testing.T) {
	a, _ := wireApp(app.Config{})
	addr, _ := serveLoopback(t, a)
	w := wireTCP(t, addr)
	w.send(wireDeclare("/size", 3, "Expect: 100-continue")).want(100, "")
	w.send("abc").want(200, "3")
	w.send(wireDeclare("/nowhere", 3, "Expect: 100-continue")).want(404, "")
	w.wantClosed()
}

func TestTruncatedBodyNeverLooksWhole(t *testing.T) {
	a, _ := wireApp(app.Config{})
	addr, _ := serveLoopback(t, a)
	refused := func(request string) {
		t.Helper()
		w := wireTCP(t, addr).send(request).halfClose()
		w.want(400, "body")
		w.Close()
	}
	for _, whole := range []string{wireDeclare("/size", 5) + "hello", wireChunked("/size", "hello")} {
		for end := strings.Index(whole, "\r\n\r\n") + 4; end < len(whole); end++ {
			refused(whole[:end])
		}
	}
	packed := wireGzip("hello")
	for end := 1; end < 2*len(packed); end++ {
		if end != len(packed) { // two members, and the first alone is whole
			refused(wireDeclare("/size", end, "Content-Encoding: gzip") + (packed + packed)[:end])
		}
	}
	refused(wireHead("POST", "/size", "Transfer-Encoding: chunked") + "5\r\nhello!!0\r\n\r\n")
	wireWantIdle(t, a)
}

func TestCompressedBodies(t *testing.T) {
	a, _ := wireApp(app.Config{MaxBody: app.MiB})
	a.Post("/echo", func(c *app.Ctx) error { return c.Text(200, string(c.Body())) })
	addr, _ := serveLoopback(t, a)
	w := wireTCP(t, addr)
	w.send(wireChunked("/echo", wireGzip("one ")+wireGzip("two"), "Content-Encoding: gzip")).want(200, "one two")
	if h := w.send(wireChunked("/echo", "?", "Content-Encoding: br")).want(415, "gzip"); h.Get("Accept-Encoding") != "gzip" {
		t.Errorf("headers: %v", h)
	}

	bomb := wireChunked("/size", strings.Repeat(wireGzip(strings.Repeat("0", 1<<20)), 500), "Content-Encoding: gzip")
	if grew := wireAllocated(func() { wireTCP(t, addr).send(bomb).want(413, "decompressed") }); grew > 32<<20 {
		t.Errorf("a bomb of 500 MiB cost %d bytes", grew)
	}
}

func wireAllocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestDeclaredLengthAllocatesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := wireApp(app.Config{})
		client := apptest.Start(t, a)
		grew := wireAllocated(func() {
			for range 20 {
				wireMemory(t, client).send(wireDeclare("/size", 4<<20) + "x")
			}
			synctest.Wait()
		})
		if stats := a.Stats(); stats.Requests != 20 || stats.BufferedBytes > 1<<20 || grew > 8<<20 {
			t.Errorf("80 MiB of promises cost %d bytes: %+v", grew, stats)
		}
	})
}
