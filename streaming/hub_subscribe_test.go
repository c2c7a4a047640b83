package streaming_test

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/streaming"
)

func TestSubscribeForEndsAtItsLimitOrAtShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, hub := app.New(app.Config{LogOutput: io.Discard}), streaming.NewHub(streaming.HubOptions{})
		a.Get("/events", func(c *app.Ctx) error { return c.Stream(hub.SubscribeFor(time.Minute, "news")) })
		a.Post("/news", func(c *app.Ctx) error { return hub.PublishJSON(c, "news", "story", 42) })
		client := apptest.Start(t, a)

		for _, shutdown := range []bool{false, true} {
			began, answer := time.Now(), make(chan *apptest.Response)
			go func() { answer <- client.Get("/events") }()
			synctest.Wait()
			client.Post("/news", nil)
			if shutdown {
				if err := client.Shutdown(); err != nil {
					t.Error(err)
				}
			}
			res := <-answer
			if took := time.Since(began); !strings.Contains(res.Body, "data: 42") || shutdown != (took < time.Minute) || took > time.Minute {
				t.Errorf("with shutdown %v, got %v after %v", shutdown, res, took)
			}
		}
	})
}
