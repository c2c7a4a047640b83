package app_test

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
)

// wireEverySecond calls step in the background, until it fails or the test ends.
func wireEverySecond(t *testing.T, step func() error) {
	go func() {
		for step() == nil {
			select {
			case <-time.After(time.Second):
			case <-t.Context().Done():
				return
			}
		}
	}()
}

func (w *wire) sendEverySecond(t *testing.T, n int) *wire {
	wireEverySecond(t, func() error { _, err := w.Write(make([]byte, n)); return err })
	return w
}

func (w *wire) readEverySecond(t *testing.T, n int64) *wire {
	wireEverySecond(t, func() error { _, err := io.CopyN(io.Discard, w.Conn, n); return err })
	return w
}

func wireUpload(path string, size int) string {
	return wireDeclare(path, size) + strings.Repeat("x", size)
}

func TestSlowUploadsStarveNobody(t *testing.T) {
	start := func(t *testing.T, perSecond int) (*app.App, *apptest.Client, []*wire) {
		a, _ := wireApp(app.Config{MaxBuffered: 16 * app.MiB})
		a.Post("/bind", func(c *app.Ctx) error {
			v, err := app.Bind[map[string]int](c)
			if err != nil {
				return err
			}
			return c.JSON(200, v)
		})
		client := apptest.Start(t, a)
		var uploads []*wire
		for range 4 {
			w := wireMemory(t, client).send(wireDeclare("/size", 4<<20) + strings.Repeat("x", 1<<20))
			uploads = append(uploads, w.sendEverySecond(t, perSecond))
		}
		if synctest.Wait(); a.Stats().BufferedBytes != 16<<20 {
			t.Fatalf("the budget is not full: %+v", a.Stats())
		}
		return a, client, uploads
	}
	wireBubble(t, "small bodies get through at once", func(t *testing.T) {
		_, client, _ := start(t, 400)
		w := wireMemory(t, client)
		w.send(wireDeclare("/bind", 7)+`{"a":1}`).want(200, `{"a":1}`)
		w.send(wireChunked("/bind", `{"a":2}`)).want(200, `{"a":2}`)
		w.send(wireChunked("/bind", wireGzip(`{"a":3}`), "Content-Encoding: gzip")).want(200, `{"a":3}`)
		w.send(wireUpload("/size", 16<<10)).want(200, "16384")
		w.send(wireUpload("/size", 16<<10+1)).want(503, "overloaded")
	})
	wireBubble(t, "one trickle makes way for a large body", func(t *testing.T) {
		a, client, uploads := start(t, 400)
		time.Sleep(6500 * time.Millisecond)
		wireMemory(t, client).send(wireUpload("/size", 3<<20)).want(200, "3145728")
		answered := 0
		for _, w := range uploads {
			_ = w.SetReadDeadline(time.Now().Add(time.Millisecond))
			if _, err := w.in.Peek(1); err == nil {
				w.want(408, "while the server was full")
				answered++
			}
		}
		if synctest.Wait(); answered != 1 || a.Stats().BufferedBytes != 12<<20 {
			t.Errorf("%d uploads were ended: %+v", answered, a.Stats())
		}
	})
	wireBubble(t, "uploads that keep pace are left alone", func(t *testing.T) {
		a, client, _ := start(t, 40<<10)
		time.Sleep(30500 * time.Millisecond)
		wireMemory(t, client).send(wireUpload("/size", 20<<10)).want(503, "overloaded")
		if synctest.Wait(); a.Stats().Requests != 4 {
			t.Errorf("stats: %+v", a.Stats())
		}
	})
}

func TestSlowReaderGivesUpItsRequestBody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := wireApp(app.Config{MaxBuffered: app.MiB})
		client := apptest.Start(t, a)
		wireMemory(t, client).send(wireUpload("/size", 1<<20)).readEverySecond(t, 1)
		time.Sleep(6500 * time.Millisecond)
		wireMemory(t, client).send(wireUpload("/size", 1<<20)).want(200, "1048576")
	})
}

func TestSlowClientsGiveUpTheirPlaces(t *testing.T) {
	download := func(c *app.Ctx) error {
		return c.Stream(streaming.Raw(streaming.NewInput(func(loop.Context) (streaming.Content, error) {
			return streaming.Content{ReadCloser: io.NopCloser(strings.NewReader(strings.Repeat("x", 1<<20)))}, nil
		})))
	}
	echo := func(c *app.Ctx) error { return c.Stream(streaming.Raw(c.Input())) }
	for name, c := range map[string]struct {
		config app.Config
		slow   string // is continued at 400 bytes a second, and its answer read at that pace
		retry  string
	}{
		"MaxRequests":          {app.Config{MaxRequests: 1}, wireDeclare("/size", 1<<20), wireGet("/ping")},
		"a route's":            {app.Config{}, wireDeclare("/single", 1<<20), wireUpload("/single", 1)},
		"MaxStreams, upload":   {app.Config{MaxStreams: 1}, wireDeclare("/echo", 1<<20), wireGet("/download")},
		"MaxStreams, download": {app.Config{MaxStreams: 1}, wireGet("/download"), wireGet("/download")},
	} {
		wireBubble(t, name, func(t *testing.T) {
			a, _ := wireApp(c.config)
			a.Post("/single", wireSize, app.MaxRequests(1))
			a.Post("/echo", echo, app.StreamBody(app.MiB))
			a.Get("/download", download)
			client := apptest.Start(t, a)
			wireMemory(t, client).send(c.slow).sendEverySecond(t, 400).readEverySecond(t, 400)
			for _, wait := range []time.Duration{time.Second, time.Second, 5500 * time.Millisecond} {
				time.Sleep(wait)
				wireMemory(t, client).send(c.retry).want(503, "overloaded")
			}
			time.Sleep(time.Second)
			wireMemory(t, client).send(c.retry).want(200, "")
		})
	}
}
