package app_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
)

func TestDisconnectPolicy(t *testing.T) {
	for name, c := range map[string]struct {
		request   string
		options   []app.RouteOption
		cancelled bool
	}{
		"GET":            {wireGet("/wait"), nil, true},
		"HEAD":           {wireHead("HEAD", "/wait"), nil, true},
		"POST":           {wireDeclare("/wait", 2) + "ab", nil, false},
		"DELETE":         {wireHead("DELETE", "/wait"), nil, false},
		"POST, opted in": {wireDeclare("/wait", 2) + "ab", []app.RouteOption{app.CancelOnDisconnect(true)}, true},
		"GET, opted out": {wireGet("/wait"), []app.RouteOption{app.CancelOnDisconnect(false)}, false},
	} {
		wireBubble(t, name, func(t *testing.T) {
			a, log := wireApp(app.Config{})
			ended := make(chan app.Result, 1)
			a.Handle("", "/wait", func(c *app.Ctx) error {
				c.OnEnd(func(_ *loop.Task, r app.Result) { ended <- r })
				return loop.Sleep(c, time.Minute)
			}, c.options...)
			w := wireMemory(t, apptest.Start(t, a)).send(c.request)
			time.Sleep(time.Second)
			w.Close()
			status, took := 204, time.Minute
			if c.cancelled {
				status, took = 499, time.Second
			}
			if r := <-ended; r.Status != status || r.Duration != took || r.Err == nil {
				t.Errorf("want %d after %v, got %+v", status, took, r)
			}
			wireWantIdle(t, a)
			if strings.Contains(log.String(), `"error"`) {
				t.Errorf("a departure was logged: %s", log)
			}
		})
	}
}

func skipWithoutHangUps(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		t.Skip("this system notices a disconnect only when a write fails")
	}
}

func TestDisconnectOnRealSockets(t *testing.T) {
	skipWithoutHangUps(t)
	wireEachTransport(t, func(t *testing.T, a *app.App, serve func() func() *wire) {
		began, causes := make(chan struct{}, 1), make(chan error, 1)
		a.Get("/wait", func(c *app.Ctx) error {
			began <- struct{}{}
			err := loop.Sleep(c, time.Hour)
			causes <- context.Cause(c)
			return err
		})
		a.Handle("", "/watched", func(c *app.Ctx) error { // outlasts the delay before a socket is watched
			began <- struct{}{}
			return errors.Join(loop.Sleep(c, 30*time.Millisecond), wirePong(c))
		})
		dial := serve()
		enter := func(w *wire, request string) *wire {
			w.send(request)
			wireReceive(t, began)
			return w
		}
		wantGone := func() {
			t.Helper()
			if cause := wireReceive(t, causes); !errors.Is(cause, app.ErrClientGone) {
				t.Errorf("the cause is %v", cause)
			}
		}

		enter(dial(), wireGet("/wait")).Close()
		wantGone()
		enter(dial(), wireGet("/wait")).send(wireGet("/ping")).Close() // behind unread bytes
		wantGone()

		w := enter(dial(), wireGet("/wait"))
		w.halfClose().want(499, "cancelled")
		wantGone()
		enter(dial(), wireDeclare("/watched", 2)+"ab").halfClose().want(200, "pong")

		// Bytes that arrive during the watch are neither a departure nor lost.
		w = dial()
		for range 2 {
			enter(w, wireGet("/watched")).send(wireDeclare("/size", 2)+"ab").want(200, "pong")
			w.want(200, "2")
		}
	})
}
