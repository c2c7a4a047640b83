package app_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/streaming"
)

const ndjson = "Content-Type: application/x-ndjson"

func numbersIn(c *app.Ctx) streaming.Source[int] {
	return streaming.Decode[int](c.Input(), streaming.DecodeOptions{})
}

func sumInput(c *app.Ctx) error {
	sum := 0
	for batch, err := range numbersIn(c).Batches(c) {
		if err != nil {
			return err
		}
		for _, n := range batch {
			sum += n
		}
	}
	return c.Text(200, fmt.Sprint("sum ", sum))
}

func TestStreamedBodies(t *testing.T) {
	wireEachTransport(t, func(t *testing.T, a *app.App, serve func() func() *wire) {
		a.Post("/sum", sumInput, app.StreamBody(app.MiB))
		a.Post("/buffered", sumInput)
		dial := serve()
		many := strings.Repeat(fmt.Sprintf("%199d\n", 1), 3000)
		bomb := wireGzip(many + many)

		w := dial()
		w.send(wireDeclare("/sum", len(many), ndjson)+many).want(200, "sum 3000")
		w.send(wireChunked("/sum", wireGzip(many), ndjson, "Content-Encoding: gzip")).want(200, "sum 3000")
		w.send(wireDeclare("/buffered", 3, ndjson)+"1\n2").want(200, "sum 3")
		w.send(wireDeclare("/sum", 0, ndjson)).want(200, "sum 0")

		dial().send(wireDeclare("/sum", 2<<20, ndjson)).want(413, "1 MiB")
		dial().send(wireChunked("/sum", many+many, ndjson)).want(413, "1 MiB")
		dial().send(wireDeclare("/sum", len(bomb), ndjson, "Content-Encoding: gzip")+bomb).want(413, "decompressed")
		dial().send(wireDeclare("/sum", 100, ndjson)+"1\n2\n").halfClose().want(400, "4 of its 100 bytes")
		dial().send(wireDeclare("/sum", len(many)+6, ndjson)+"1\n\"a\"\n"+many).want(422, "row 2")
		wireWantIdle(t, a)
	})
}

func TestMiddlewareRefusesAnUploadBeforeItArrives(t *testing.T) {
	a := mutedApp()
	a.Use(func(app.Handler) app.Handler { return func(*app.Ctx) error { return app.Errorf(401, "who?") } })
	a.Post("/sum", sumInput, app.StreamBody(app.GiB))
	addr, _ := serveLoopback(t, a)
	w := wireTCP(t, addr)
	w.send(wireDeclare("/sum", 1<<29, ndjson)+"1").want(401, "who?")
	w.Close()
}

func TestAHandlerMayStopReading(t *testing.T) {
	wireEachTransport(t, func(t *testing.T, a *app.App, serve func() func() *wire) {
		kept := make(chan streaming.Source[int], 1)
		a.Post("/first", func(c *app.Ctx) error {
			for batch := range numbersIn(c).Batches(c) {
				return c.JSON(200, batch)
			}
			return nil
		}, app.StreamBody(app.MiB))
		a.Post("/keep", func(c *app.Ctx) error { kept <- numbersIn(c); return nil }, app.StreamBody(app.MiB))
		dial := serve()
		w := dial()
		w.send(wireDeclare("/first", 200_000, ndjson)+"17\n18\n").want(200, "[17") // its source is waiting for more
		w.Close()

		w = dial()
		w.send(wireDeclare("/keep", 2, ndjson)+"1\n").want(204, "")
		w.send(wireDeclare("/size", 2)+"2\n").want(200, "2")
		for batch, err := range (<-kept).Batches(a.Loop().Context()) {
			if err == nil || !strings.Contains(err.Error(), "request ended") {
				t.Errorf("after its request, the input gave %v, %v", batch, err)
			}
		}
	})
}

func TestAResponseMayBeMadeOfTheBodyAsItArrives(t *testing.T) {
	wireEachTransport(t, func(t *testing.T, a *app.App, serve func() func() *wire) {
		a.Post("/echo", func(c *app.Ctx) error { return c.Stream(streaming.NDJSON(numbersIn(c))) }, app.StreamBody(app.MiB))
		dial := serve()
		for rest, whole := range map[string]bool{"200\n": true, "20": false} {
			w := dial()
			body := w.open(wireDeclare("/echo", 8, ndjson) + "100\n")
			first, _ := body.ReadString('\n')
			if w.send(rest); !whole {
				w.halfClose()
			}
			if text, err := io.ReadAll(body); first != "100\n" || whole != (err == nil) || whole != (string(text) == "200\n") {
				t.Errorf("after %q: got %q, then %q, %v", rest, first, text, err)
			}
			w.Close()
		}
	})
}

func TestAStreamMayOpenTheBodyAfterItsFirstRow(t *testing.T) {
	begun := make(chan struct{})
	w := wireMemory(t, startHandler(t, func(c *app.Ctx) error {
		return c.Stream(streaming.NDJSON(streaming.Generate(func(_ context.Context, put func(int) error) error {
			_ = put(0)
			<-begun
			for batch, err := range numbersIn(c).Batches(c) {
				if err != nil {
					return err
				}
				_ = put(batch[0])
			}
			return nil
		})))
	}, app.StreamBody(app.MiB)))
	body := w.open(wireDeclare("/", 3, ndjson) + "17\n")
	close(begun)
	if text, err := io.ReadAll(body); string(text) != "0\n17\n" || err != nil {
		t.Errorf("got %q, %v", text, err)
	}
	w.Close()
}

func TestAStreamedBodyMayWaitToBeInvited(t *testing.T) {
	w := wireMemory(t, startHandler(t, sumInput, app.StreamBody(app.MiB)))
	for range 2 {
		w.send(wireDeclare("/", 4, ndjson, "Expect: 100-continue")).want(100, "")
		w.send("1\n2\n").want(200, "sum 3")
	}
	w.send(wireDeclare("/", 2<<20, ndjson, "Expect: 100-continue")).want(413, "1 MiB")
	w.Close()
}

func TestAStreamedBodyThatStopsGets408(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := wireMemory(t, startHandler(t, sumInput, app.StreamBody(app.MiB)))
		began := time.Now()
		w.send(wireDeclare("/", 100, ndjson)+"1\n2\n").want(408, "too slowly")
		wireWantElapsed(t, began, 10*time.Second)
	})
}

func TestMisusingAStreamedBodyIsLogged(t *testing.T) {
	for want, handler := range map[string]app.Handler{
		"Ctx.Input": echoBound[any],
		"only once": func(c *app.Ctx) error { _ = sumInput(c); return sumInput(c) },
	} {
		a, log := wireApp(app.Config{})
		a.Post("/", handler, app.StreamBody(app.MiB))
		client := apptest.Start(t, a)
		res := client.Post("/", "[1]")
		if _ = client.Shutdown(); res.Status != 500 || !strings.Contains(log.String(), want) {
			t.Errorf("got %v, and the log %s", res, log)
		}
	}
}
