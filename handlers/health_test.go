package handlers_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
)

func wantHealth(t *testing.T, res *apptest.Response, status int, text string) {
	t.Helper()
	if res.Status != status || !strings.Contains(res.Body, text) || res.Header.Get("Cache-Control") != "no-store" {
		t.Errorf("got %v with %v, want %d with %q", res, res.Header, status, text)
	}
}

func TestHealthAnswersDuringAFreezeAndOverload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := app.New(app.Config{LogLevel: "off", MaxRequests: 1})
		handlers.Health(a)
		a.Get("/freeze", func(*app.Ctx) error { time.Sleep(10 * time.Second); return nil })
		client := apptest.Start(t, a)

		frozen := begin(client, "/freeze")
		time.Sleep(time.Second)
		wantHealth(t, client.Get("/freeze"), 503, "overloaded")
		wantHealth(t, client.Get("/readyz"), 200, `{"status":"ok","loop_lag_ms":1000}`)
		time.Sleep(5 * time.Second)
		wantHealth(t, client.Get("/healthz"), 200, `"loop_lag_ms":6000`)
		wantHealth(t, client.Get("/readyz"), 503, "6s behind")
		<-frozen
		wantHealth(t, client.Get("/readyz"), 200, `"loop_lag_ms":0`)
	})
}

func TestHealthIsNotReadyAtShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := app.New(app.Config{LogLevel: "off", ShutdownDelay: time.Second})
		handlers.Health(a)
		client := apptest.Start(t, a)
		stopped := make(chan error)
		go func() { stopped <- client.Shutdown() }()
		<-a.Stopping()
		wantHealth(t, client.Get("/readyz"), 503, "shutting down")
		wantHealth(t, client.Get("/healthz"), 200, "ok")
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
}

func TestHealthChecks(t *testing.T) {
	slow := func(ctx context.Context) error {
		select {
		case <-time.After(1500 * time.Millisecond):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for name, tc := range map[string]struct {
		check  handlers.Check
		status int
		logged string
	}{
		"passes":                  {func(context.Context) error { return nil }, 200, ""},
		"has its own two seconds": {slow, 200, ""},
		"fails":                   {func(context.Context) error { return errors.New("payroll is down") }, 503, "payroll is down"},
		"hangs":                   {func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, 503, "deadline exceeded"},
		"panics":                  {func(context.Context) error { panic("payroll") }, 500, "payroll"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var log strings.Builder
				a := app.New(app.Config{LogOutput: &log})
				handlers.Health(a, slow, tc.check)
				client := apptest.Start(t, a)
				res := client.Get("/readyz")
				wantHealth(t, res, tc.status, "")
				wantHealth(t, client.Get("/healthz"), 200, "ok")
				if err := client.Shutdown(); err != nil {
					t.Fatal(err)
				}
				if strings.Contains(res.Body, "payroll") || !strings.Contains(log.String(), tc.logged) {
					t.Errorf("sent %v, and logged:\n%s", res, &log)
				}
			})
		})
	}
}
