package handlers_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
	"github.com/oneloop-go/oneloop/loop"
)

// accessLines serves a few routes to send, and returns the access log.
func accessLines(t *testing.T, send func(*apptest.Client)) (lines []map[string]any) {
	var log strings.Builder
	a := app.New(app.Config{LogOutput: &log})
	a.UseOffLoop(handlers.RequestID(), handlers.AccessLog())
	a.Post("/users/{id}", func(c *app.Ctx) error {
		time.Sleep(2 * time.Millisecond)
		if err := loop.Sleep(c, 30*time.Millisecond); err != nil {
			return err
		}
		return hello(c)
	}, app.MaxBody(10))
	a.Get("/panic", func(*app.Ctx) error { panic("boom") })
	handlers.Health(a)
	client := apptest.Start(t, a)
	send(client)
	if err := client.Shutdown(); err != nil {
		t.Fatal(err)
	}
	for text := range strings.Lines(log.String()) {
		var line map[string]any
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if line["message"] == "request" {
			delete(line, "time")
			lines = append(lines, line)
		}
	}
	return lines
}

func TestAccessLogHasFiguresAndNoCredentials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := accessLines(t, func(client *apptest.Client) {
			client.WithHeader("X-Request-Id", "r1").WithHeader("Authorization", "Bearer hunter2").WithHeader("Cookie", "s=hunter2").
				Post("/users/a%0Ab?token=hunter2", `"hunter2"`)
		})
		want := []map[string]any{{
			"level": "info", "message": "request", "request_id": "r1", "route": "POST /users/{id}", "method": "POST", "path": "/users/a%0Ab",
			"status": 200.0, "bytes": 5.0, "duration_ms": 32.0, "wait_ms": 0.0, "loop_ms": 2.0, "await_ms": 30.0,
			"remote": "127.0.0.1",
		}}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	})
}

func TestAccessLogHasALineForEveryOutcome(t *testing.T) {
	got := map[any]any{}
	lines := accessLines(t, func(client *apptest.Client) {
		client.Get("/missing")
		client.Get("/panic")
		client.Get("/healthz")
		client.Get("/a/%2e%2e")
		client.Post("/users/1", "more than ten bytes")
	})
	for _, line := range lines {
		got[line["path"]] = line["status"]
	}
	want := map[any]any{"/missing": 404.0, "/panic": 500.0, "/healthz": 200.0, "/a/%2e%2e": 400.0, "/users/1": 413.0}
	if len(lines) != len(want) || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", lines)
	}
}
