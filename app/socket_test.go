package app_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
)

// wireTrickle sends text a byte at a time, in the background, until the connection or the test ends.
func wireTrickle(t *testing.T, w *wire, text string, pause time.Duration) {
	go func() {
		for i := range len(text) {
			if _, err := io.WriteString(w, text[i:i+1]); err != nil {
				return
			}
			select {
			case <-time.After(pause):
			case <-t.Context().Done():
				return
			}
		}
	}()
}

func TestReadTimeouts(t *testing.T) {
	const timeout, patient = 10 * time.Second, time.Minute
	start := func(t *testing.T) (*app.App, *wire, time.Time) {
		a, _ := wireApp(app.Config{})
		a.Post("/patient", wireSize, app.ReadTimeout(patient))
		return a, wireMemory(t, apptest.Start(t, a)), time.Now()
	}
	chunked := wireHead("POST", "/size", "Transfer-Encoding: chunked")
	for name, sent := range map[string]string{
		"half a request line": "GET /pi",
		"half a header":       "GET /ping HTTP/1.1\r\nHost: te",
		"no body":             wireDeclare("/size", 10),
		"half a body":         wireDeclare("/size", 10) + "hello",
		"half a chunk size":   chunked + "5",
		"half a chunk":        chunked + "5\r\nhe",
		"no end of a chunk":   chunked + "5\r\nhello",
		"half a trailer":      chunked + "5\r\nhello\r\n0\r\nA",
	} {
		wireBubble(t, name, func(t *testing.T) {
			a, w, began := start(t)
			w.send(sent).want(408, "")
			wireWantElapsed(t, began, timeout)
			w.wantClosed()
			wireWantIdle(t, a)
		})
	}
	wireBubble(t, "a silent client gets no answer", func(t *testing.T) {
		_, w, began := start(t)
		w.wantClosed()
		wireWantElapsed(t, began, timeout)
	})
	wireBubble(t, "a trickled header", func(t *testing.T) {
		_, w, began := start(t)
		wireTrickle(t, w, wireGet("/ping"), 3*time.Second)
		w.want(408, "10s")
		wireWantElapsed(t, began, timeout)
	})
	wireBubble(t, "a trickled body", func(t *testing.T) {
		_, w, began := start(t)
		wireTrickle(t, w.send(wireDeclare("/size", 100)), strings.Repeat("x", 100), 3*time.Second)
		w.want(408, "slowly")
		wireWantElapsed(t, began, timeout)
	})
	wireBubble(t, "a trickled body that nobody wants", func(t *testing.T) {
		a, w, _ := start(t)
		w.send(wireDeclare("/nowhere", 100)+"x").want(404, "")
		wireTrickle(t, w, strings.Repeat("x", 99), 3*time.Second)
		time.Sleep(timeout + time.Second)
		if n := a.Stats().Requests; n != 0 {
			t.Errorf("%d requests are still in flight", n)
		}
	})
	wireBubble(t, "a steady slow upload", func(t *testing.T) {
		_, w, _ := start(t)
		w.send(wireDeclare("/size", 300_000))
		for range 100 {
			time.Sleep(timeout / 2)
			w.send(strings.Repeat("x", 3000))
		}
		w.want(200, "300000")
	})
	wireBubble(t, "a route's own timeout covers the first byte", func(t *testing.T) {
		_, w, _ := start(t)
		w.send(wireDeclare("/patient", 2))
		time.Sleep(patient - time.Second)
		w.send("a")
		time.Sleep(patient - time.Second)
		w.send("b").want(200, "2")
	})
	wireBubble(t, "an idle connection", func(t *testing.T) {
		a, w, _ := start(t)
		w.send(wireGet("/ping")).want(200, "pong")
		time.Sleep(a.Config().IdleTimeout - time.Second)
		w.send(wireGet("/ping")).want(200, "pong")
		began := time.Now()
		w.wantClosed()
		wireWantElapsed(t, began, a.Config().IdleTimeout)
	})
	wireBubble(t, "a handler slower than every timeout", func(t *testing.T) {
		a, _ := wireApp(app.Config{})
		a.Handle("", "/slow", func(c *app.Ctx) error { return errors.Join(loop.Sleep(c, time.Hour), wirePong(c)) })
		w := wireMemory(t, apptest.Start(t, a))
		w.send(wireGet("/slow")).want(200, "pong")
		w.send(wireDeclare("/slow", 2)+"ab").want(200, "pong")
		w.send(wireGet("/ping")).want(200, "pong")
	})
}

// wireBigApp has GET /big, whose result it reports.
func wireBigApp(config app.Config, size int) (*app.App, <-chan app.Result) {
	a, _ := wireApp(config)
	ended := make(chan app.Result, 1)
	body := strings.Repeat("x", size) + "end"
	a.Get("/big", func(c *app.Ctx) error {
		c.OnEnd(func(_ *loop.Task, r app.Result) { ended <- r })
		return c.Text(200, body)
	})
	return a, ended
}

// pauseReading sleeps between a slow client's reads. On Windows a client must take 32 KiB in each WriteTimeout.
func pauseReading(usual, onWindows time.Duration) {
	if runtime.GOOS == "windows" {
		usual = onWindows
	}
	time.Sleep(usual)
}

type wireSlowReader struct{ io.Reader }

func (r wireSlowReader) Read(p []byte) (int, error) {
	pauseReading(20*time.Second, 500*time.Millisecond)
	return r.Reader.Read(p[:min(len(p), 1000)])
}

func TestWriteTimeouts(t *testing.T) {
	wireBubble(t, "a steady slow reader", func(t *testing.T) {
		a, ended := wireBigApp(app.Config{}, 100_000)
		w := wireMemory(t, apptest.Start(t, a))
		w.in = bufio.NewReader(wireSlowReader{w.Conn})
		began := time.Now()
		w.send(wireGet("/big")).want(200, "end")
		if r := <-ended; r.Err != nil || r.Bytes != 100_003 || r.Duration != time.Since(began) {
			t.Errorf("the last byte went after %v, but the result is %+v", time.Since(began), r)
		}
	})
	wireBubble(t, "a stalled reader", func(t *testing.T) {
		a, ended := wireBigApp(app.Config{}, 100_000)
		began := time.Now()
		w := wireMemory(t, apptest.Start(t, a)).send(wireGet("/big"))
		if r := <-ended; !errors.Is(r.Err, os.ErrDeadlineExceeded) {
			t.Errorf("result: %+v", r)
		}
		wireWantElapsed(t, began, a.Config().WriteTimeout)
		w.wantClosed()
		wireWantIdle(t, a)
	})
	t.Run("a stalled reader behind the kernel's buffers", func(t *testing.T) {
		a, ended := wireBigApp(app.Config{WriteTimeout: 100 * time.Millisecond}, 24<<20)
		addr, _ := serveLoopback(t, a)
		wireTCP(t, addr).send(wireGet("/big"))
		if r := wireReceive(t, ended); !errors.Is(r.Err, os.ErrDeadlineExceeded) {
			t.Errorf("result: %+v", r)
		}
		wireWantIdle(t, a)
	})
}
