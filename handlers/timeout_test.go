package handlers_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
)

func TestTimeout(t *testing.T) {
	eitherSide(t, handlers.Timeout(time.Second), func(t *testing.T, a *app.App) {
		a.Get("/slow", func(c *app.Ctx) error { return loop.Sleep(c, time.Hour) })
		a.Get("/job", func(c *app.Ctx) error {
			return workers.DoIO(c, func(context.Context) error { time.Sleep(2 * time.Second); return nil }).Err(c)
		})
		a.Get("/stream", func(c *app.Ctx) error {
			return c.Stream(streaming.NDJSON(streaming.Generate(func(_ context.Context, put func(int) error) error {
				_ = put(1)
				time.Sleep(time.Minute)
				return put(2)
			})))
		})
		client := apptest.Start(t, a)
		began := time.Now()
		if want(t, client.Get("/slow"), 504); time.Since(began) != time.Second {
			t.Errorf("it took %v", time.Since(began))
		}
		want(t, client.Get("/job"), 204)
		if res := client.Get("/stream"); res.Body != "1\n2\n" {
			t.Error(res)
		}
	})
}

func TestTimeoutSparesWorkThatRunsOn(t *testing.T) {
	eitherSide(t, handlers.Timeout(time.Second), func(t *testing.T, a *app.App) {
		ended := make(chan error, 2)
		start := func(c *app.Ctx) {
			workers.DoIO(c, func(ctx context.Context) error {
				select {
				case <-time.After(time.Minute):
				case <-ctx.Done():
				}
				ended <- ctx.Err()
				return nil
			})
		}
		a.Post("/in-time", func(c *app.Ctx) error {
			start(c)
			loop.After(c, time.Hour, func(*loop.Task) { start(c) })
			return nil
		})
		a.Post("/late", func(c *app.Ctx) error { start(c); return loop.Sleep(c, time.Hour) })
		client := apptest.Start(t, a)
		want(t, client.Post("/in-time", nil), 204)
		if err := errors.Join(<-ended, <-ended); err != nil {
			t.Errorf("after a handler that was in time: %v", err)
		}
		want(t, client.Post("/late", nil), 504)
		if err := <-ended; !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("after a timeout: %v", err)
		}
	})
}

func TestTimeoutEndsTheWaitForATurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, ran := quietApp(), false
		a.UseOffLoop(handlers.Timeout(100 * time.Millisecond))
		a.Get("/freeze", freeze)
		a.Get("/late", func(*app.Ctx) error { ran = true; return nil })
		a.Get("/ran", func(c *app.Ctx) error { return c.JSON(200, ran) })
		client := apptest.Start(t, a)
		frozen, began := begin(client, "/freeze"), time.Now()
		if want(t, client.Get("/late"), 504); time.Since(began) != 100*time.Millisecond {
			t.Errorf("it took %v", time.Since(began))
		}
		want(t, <-frozen, 204)
		if res := client.Get("/ran"); res.Body != "false" {
			t.Errorf("the handler ran: %v", res)
		}
	})
}
