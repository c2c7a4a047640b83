package handlers_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

func TestShedOnLoopDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := quietApp()
		a.UseOffLoop(handlers.Shed(handlers.ShedOptions{}))
		handlers.Health(a)
		a.Get("/freeze", freeze)
		a.Get("/", hello)
		client := apptest.Start(t, a)
		frozen := begin(client, "/freeze")
		time.Sleep(201 * time.Millisecond)
		want(t, client.Get("/"), 503, "Retry-After", "1")
		want(t, client.Get("/healthz"), 200)
		<-frozen
		want(t, client.Get("/"), 200)
	})
}

func TestShedAtTwiceAPoolsCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := app.New(app.Config{LogLevel: "off", CPUWorkers: 1})
		a.UseOffLoop(handlers.Shed(handlers.ShedOptions{}))
		a.Get("/hash", func(c *app.Ctx) error {
			return workers.DoCPU(c, func(context.Context) error { time.Sleep(50 * time.Millisecond); return nil }).Err(c)
		})
		a.Get("/upstream", func(c *app.Ctx) error { return loop.Sleep(c, 700*time.Millisecond) })
		a.Get("/", hello)
		client := apptest.Start(t, a)
		want(t, client.Get("/upstream"), 204)

		const sent = 600 // in 15 s, when 300 fit
		served := make(chan struct{}, sent)
		var requests sync.WaitGroup
		for i := range sent {
			requests.Go(func() {
				began := time.Now()
				switch res, took := client.Get("/hash"), time.Since(began); {
				case res.Status == 204 && took < time.Second:
					served <- struct{}{}
				case res.Status != 503 || took != 0:
					t.Errorf("%v after %v", res, took)
				}
			})
			if i%10 == 0 {
				requests.Go(func() { want(t, client.Get("/"), 200); want(t, client.Get("/upstream"), 204) })
			}
			time.Sleep(25 * time.Millisecond)
		}
		time.Sleep(time.Second)
		want(t, client.Get("/hash"), 204)
		if requests.Wait(); len(served) < 285 {
			t.Errorf("only %d were served, so the pool stood idle", len(served))
		}
	})
}
