package handlers_test

import (
	"context"
	"testing"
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
