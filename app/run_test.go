package app_test

import (
	"context"
	"errors"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

func TestShutdownOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := wireApp(app.Config{})
		var order []string
		after := func(d time.Duration, event string) func(*loop.Task) error {
			return func(t *loop.Task) error {
				err := errors.Join(loop.Sleep(t, d), workers.DoIO(t, func(context.Context) error { return nil }).Err(t))
				if err == nil {
					order = append(order, event)
				}
				return err
			}
		}
		a.Get("/slow", func(c *app.Ctx) error {
			loop.Go(loop.Detach(c), after(10*time.Second, "detached work"))
			loop.After(loop.Detach(c), time.Second, func(*loop.Task) { order = append(order, "timer during the drain") })
			loop.After(loop.Detach(c), 3*time.Second, func(*loop.Task) { order = append(order, "timer after the drain") })
			return errors.Join(loop.Go(c, after(2*time.Second, "request")).Err(c), wirePong(c))
		})
		a.OnShutdown(after(time.Second, "first hook"))
		a.OnShutdown(after(2*time.Second, "second hook"))
		client := apptest.Start(t, a)
		w := wireMemory(t, client).send(wireGet("/slow"))
		synctest.Wait()

		stopped := make(chan error)
		go func() { stopped <- client.Shutdown() }()
		<-a.Stopping()
		synctest.Wait()
		if _, err := client.Dial(t.Context()); err == nil {
			t.Error("the app still accepts connections")
		}
		if h := w.want(200, "pong"); h.Get("Connection") != "close" {
			t.Errorf("headers: %v", h)
		}
		want := []string{"timer during the drain", "request", "second hook", "first hook", "detached work"}
		if err := <-stopped; err != nil || !slices.Equal(order, want) {
			t.Errorf("order: %q; error: %v", order, err)
		}
	})
}

func TestShutdownAndWaitingSockets(t *testing.T) {
	wireBubble(t, "idle, silent and half-header sockets delay nothing", func(t *testing.T) {
		a, _ := wireApp(app.Config{})
		client := apptest.Start(t, a)
		silent, idle, half := wireMemory(t, client), wireMemory(t, client), wireMemory(t, client)
		idle.send(wireGet("/ping")).want(200, "pong")
		half.send(wireGet("/ping")).want(200, "pong")
		half.send("GET /ping HTTP/1.1\r\nHo")
		began := time.Now()
		stopped := make(chan error)
		go func() { stopped <- client.Shutdown() }()
		half.want(503, "shutting down")
		silent.wantClosed()
		idle.wantClosed()
		if err := <-stopped; err != nil || time.Since(began) > 200*time.Millisecond {
			t.Errorf("shutdown took %v: %v", time.Since(began), err)
		}
	})
	wireBubble(t, "a request whose body has yet to begin is in flight", func(t *testing.T) {
		a, _ := wireApp(app.Config{})
		client := apptest.Start(t, a)
		w := wireMemory(t, client)
		w.send(wireDeclare("/size", 3, "Expect: 100-continue")).want(100, "")
		stopped := make(chan error)
		go func() { stopped <- client.Shutdown() }()
		time.Sleep(time.Second)
		w.send("abc").want(200, "3")
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	wireBubble(t, "the delay keeps serving", func(t *testing.T) {
		a, _ := wireApp(app.Config{ShutdownDelay: 5 * time.Second})
		client := apptest.Start(t, a)
		began := time.Now()
		stopped := make(chan error)
		go func() { stopped <- client.Shutdown() }()
		<-a.Stopping()
		time.Sleep(4 * time.Second)
		wireMemory(t, client).send(wireGet("/ping")).want(200, "pong")
		if err := <-stopped; err != nil {
			t.Error(err)
		}
		wireWantElapsed(t, began, 5*time.Second)
	})
	t.Run("unread pipelined requests do not reset the last response", func(t *testing.T) {
		a, _ := wireApp(app.Config{})
		began, sent := make(chan struct{}), make(chan struct{})
		a.Get("/last", func(c *app.Ctx) error { close(began); <-sent; <-a.Stopping(); return wirePong(c) }, app.OffLoop())
		addr, stop := serveLoopback(t, a)
		w := wireTCP(t, addr).send(wireGet("/last"))
		wireReceive(t, began)
		w.send(wireGet("/ping"))
		close(sent)
		if err := stop(); err != nil {
			t.Error(err)
		}
		w.want(200, "pong")
		w.wantClosed()
	})
}

func TestShutdownTimeouts(t *testing.T) {
	forever := func(t *loop.Task) error { return loop.Sleep(t, time.Hour) }
	for want, handler := range map[string]app.Handler{
		"1 connections were still busy": func(c *app.Ctx) error { return loop.Sleep(c, time.Hour) },
		"background work":               func(c *app.Ctx) error { loop.Go(loop.Detach(c), forever); return nil },
		"shutdown hooks":                wirePong,
	} {
		wireBubble(t, want, func(t *testing.T) {
			a, _ := wireApp(app.Config{})
			a.Post("/work", handler)
			hooked := false
			a.OnShutdown(func(t *loop.Task) error {
				if hooked = t.Err() == nil; want == "shutdown hooks" {
					return forever(t)
				}
				return nil
			})
			client := apptest.Start(t, a)
			w := wireMemory(t, client).send(wireDeclare("/work", 0))
			go func() { _, _ = w.in.Discard(1 << 20) }()
			synctest.Wait()
			began := time.Now()
			if err := client.Shutdown(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") || !hooked {
				t.Errorf("hook ran: %v; error: %v", hooked, err)
			}
			wireWantElapsed(t, began, a.Config().ShutdownTimeout)
		})
	}
}

func TestShutdownGivesUpOnAFrozenLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := wireApp(app.Config{ShutdownTimeout: time.Second})
		thaw := make(chan struct{})
		defer time.Sleep(time.Minute) // a bubble's clock stops with its test, and the watchdog ends on a timer
		defer close(thaw)
		a.Get("/freeze", func(*app.Ctx) error { <-thaw; return nil })
		client := apptest.Start(t, a)
		w := wireMemory(t, client).send(wireGet("/freeze"))
		synctest.Wait()
		began := time.Now()
		if err := client.Shutdown(); err == nil || !strings.Contains(err.Error(), "still running") {
			t.Errorf("error: %v", err)
		}
		wireWantElapsed(t, began, 3*time.Second)
		w.wantClosed()
	})
}

func TestRunTunesGOMAXPROCS(t *testing.T) {
	before := runtime.GOMAXPROCS(0)
	run := func(t *testing.T, config app.Config) (during int, log *sharedLog) {
		config.Addr, config.CPUWorkers = "127.0.0.1:0", 3
		a, log := wireApp(config)
		ctx, cancel := context.WithCancel(t.Context())
		a.OnStart(func(t *loop.Task) error {
			defer cancel()
			return workers.DoCPU(t, func(context.Context) error { during = runtime.GOMAXPROCS(0); return nil }).Err(t)
		})
		if err := a.Run(ctx); err != nil || runtime.GOMAXPROCS(0) != before {
			t.Errorf("GOMAXPROCS went from %d to %d; error: %v", before, runtime.GOMAXPROCS(0), err)
		}
		return during, log
	}
	t.Run("raised, logged and restored", func(t *testing.T) {
		during, log := run(t, app.Config{})
		if during == before && strings.Contains(log.String(), "left GOMAXPROCS alone") {
			t.Skip("GOMAXPROCS is set, or a CPU quota applies")
		}
		lines := log.lines("raised GOMAXPROCS to make room for the CPU workers")
		if during != before+3+4 || len(lines) != 1 || lines[0]["gomaxprocs"] != float64(during) {
			t.Errorf("from %d to %d: %s", before, during, log)
		}
	})
	t.Run("NoTuning", func(t *testing.T) {
		if during, log := run(t, app.Config{NoTuning: true}); during != before || strings.Contains(log.String(), "GOMAXPROCS") {
			t.Errorf("from %d to %d: %s", before, during, log)
		}
	})
	t.Run("set in the environment", func(t *testing.T) {
		t.Setenv("GOMAXPROCS", "2")
		if during, log := run(t, app.Config{}); during != before || !strings.Contains(log.String(), "left GOMAXPROCS alone") {
			t.Errorf("from %d to %d: %s", before, during, log)
		}
	})
}

func TestRunExplainsWhyItCannotStart(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for want, config := range map[string]app.Config{
		"ONELOOP_ADDR":     {Addr: taken.Addr().String()},
		"ONELOOP_TLS_CERT": {Addr: "127.0.0.1:0", TLSCert: "missing.pem", TLSKey: "missing.pem"},
	} {
		a, _ := wireApp(config)
		if err := a.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error that names %s, got %v", want, err)
		}
	}
}
