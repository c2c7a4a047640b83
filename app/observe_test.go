package app_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
)

func TestObserversSeeEveryRequestAndStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, log := wireApp(app.Config{})
		var seen, stalls []string
		a.Observe(func(*app.Ctx, app.Result) { panic("a broken observer") })
		a.Observe(func(c *app.Ctx, r app.Result) {
			seen = append(seen, fmt.Sprint(c.Route(), " ", r.Status, " ", r.Duration))
		})
		a.OnStall(func(s loop.Stall) { stalls = append(stalls, fmt.Sprint(s.Label, " ", s.Ended)) })
		a.Get("/stall", func(*app.Ctx) error { time.Sleep(time.Second); return nil })
		client := apptest.Start(t, a)
		for _, path := range []string{"/ping", "/nowhere", "/stall"} {
			client.Get(path)
		}
		_ = client.Shutdown()
		if want := []string{"GET /ping 200 0s", "unmatched 404 0s", "GET /stall 204 1s"}; !slices.Equal(seen, want) {
			t.Errorf("the observer saw %q", seen)
		}
		if !slices.Equal(stalls, []string{"GET /stall false", "GET /stall true"}) || strings.Count(log.String(), "a broken observer") != 3 {
			t.Errorf("the stalls were %q, and the log:\n%s", stalls, log)
		}
	})
}
