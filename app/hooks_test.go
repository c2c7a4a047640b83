package app_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
)

func TestStartHooksRunInOrderBeforeAnyRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := wireApp(app.Config{})
		var order []string
		for i, name := range []string{"slow", "quick"} {
			a.OnStart(func(t *loop.Task) error {
				err := loop.Sleep(t, time.Duration(2-i)*time.Minute)
				order = append(order, name)
				loop.After(t, time.Hour, func(*loop.Task) { order = append(order, "timer") })
				return err
			})
		}
		a.Get("/order", func(c *app.Ctx) error { return c.Text(200, strings.Join(order, " ")) })
		client := apptest.Start(t, a)
		if res := client.Get("/order"); res.Body != "slow quick" {
			t.Error(res)
		}
		time.Sleep(2 * time.Hour)
		if res := client.Get("/order"); res.Body != "slow quick timer timer" {
			t.Error(res)
		}
	})
}

func TestFailedStartHookEndsServe(t *testing.T) {
	failures := map[string]func() error{"error": func() error { return errors.New("no database") }}
	for kind, crash := range wireCrashes {
		failures[kind] = func() error { crash(); return nil }
	}
	for kind, fail := range failures {
		t.Run(kind, func(t *testing.T) {
			a, _ := wireApp(app.Config{})
			never := func(*loop.Task) error { t.Error("a later hook ran"); return nil }
			a.OnStart(func(*loop.Task) error { return fail() })
			a.OnStart(never)
			a.OnShutdown(never)
			if err := a.Serve(t.Context(), wireFaulty(t)); err == nil || !strings.Contains(err.Error(), "start hook") {
				t.Errorf("Serve returned %v", err)
			}
		})
	}
}

func TestShutdownInterruptsAStartHook(t *testing.T) {
	a, _ := wireApp(app.Config{})
	ctx, cancel := context.WithCancel(t.Context())
	a.OnStart(func(t *loop.Task) error { cancel(); return loop.Sleep(t, time.Hour) })
	if err := a.Serve(ctx, wireFaulty(t)); err != nil {
		t.Error(err)
	}
}

func TestEveryShutdownHookRunsDespiteFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := wireApp(app.Config{})
		ran, fault := false, errors.New("flush failed")
		a.OnShutdown(func(t *loop.Task) error { ran = true; return nil })
		a.OnShutdown(func(*loop.Task) error { return fault })
		for _, crash := range wireCrashes {
			a.OnShutdown(func(*loop.Task) error { crash(); return nil })
		}
		if err := apptest.Start(t, a).Shutdown(); !ran || !errors.Is(err, fault) || strings.Count(err.Error(), "shutdown hook") != 3 {
			t.Errorf("ran: %v; error: %v", ran, err)
		}
	})
}

func TestPeriodicJobsNeverOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, log := wireApp(app.Config{})
		began := time.Now()
		var starts []time.Duration
		running := false
		a.Every("sweep", 2*time.Second, func(task *loop.Task) error {
			starts, running = append(starts, time.Since(began)/time.Second), true
			if err := loop.Sleep(task, 5*time.Second); err != nil {
				t.Errorf("a run was cancelled: %v", err)
			}
			running = false
			switch len(starts) {
			case 1:
				return errors.New("disk full")
			case 2:
				wireCrashes["panic"]()
			case 3:
				wireCrashes["Goexit"]()
			}
			return nil
		})
		a.OnShutdown(func(*loop.Task) error {
			if running {
				return errors.New("the hook overtook a run")
			}
			return nil
		})
		client := apptest.Start(t, a)
		time.Sleep(21 * time.Second)
		if err := client.Shutdown(); err != nil || !slices.Equal(starts, []time.Duration{2, 8, 14, 20}) {
			t.Errorf("runs began at seconds %d; shutdown: %v", starts, err)
		}
		failed := log.lines("periodic job failed")
		if len(failed) != 1 || failed[0]["route"] != "every sweep" || len(log.lines("recovered from a panic")) != 2 {
			t.Errorf("log: %s", log)
		}
	})
}
