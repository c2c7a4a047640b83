package handlers_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
	"github.com/oneloop-go/oneloop/loop"
)

func TestServerTimingTellsCulpritFromVictims(t *testing.T) {
	eitherSide(t, handlers.ServerTiming(), func(t *testing.T, a *app.App) {
		a.Get("/culprit", func(*app.Ctx) error { time.Sleep(300 * time.Millisecond); return nil })
		a.Get("/sleeper", func(c *app.Ctx) error { return loop.Sleep(c, 50*time.Millisecond) })
		a.Get("/victim", hello)
		client := apptest.Start(t, a)

		sleeper, culprit := begin(client, "/sleeper"), begin(client, "/culprit")
		time.Sleep(100 * time.Millisecond)
		victim, missing := begin(client, "/victim"), begin(client, "/missing")

		check := func(name string, res *apptest.Response, waiting, running, awaiting int) {
			want := fmt.Sprintf(`wait;dur=%d.000;desc="Waiting for the loop", loop;dur=%d.000;desc="On the loop", await;dur=%d.000;desc="Awaiting"`,
				waiting, running, awaiting)
			if got := res.Header.Get("Server-Timing"); got != want {
				t.Errorf("%s:\ngot  %s\nwant %s", name, got, want)
			}
		}
		check("culprit", <-culprit, 0, 300, 0)
		check("victim", <-victim, 200, 0, 0)
		check("victim with an error", <-missing, 200, 0, 0)
		check("victim whose timer fell due", <-sleeper, 250, 0, 50)
	})
}
