package app_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

func TestKeyReachesEverythingThatARequestStarts(t *testing.T) {
	user, namesake := app.NewKey[string]("user"), app.NewKey[string]("user")
	seen := make(chan string, 16)
	look := func(where string, ctx context.Context) {
		if _, ok := namesake.Get(ctx); ok {
			where += " saw another key's value"
		}
		name, _ := user.Get(ctx)
		seen <- where + "=" + name
	}
	a := mutedApp()
	a.UseOffLoop(func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error {
			look("before", c)
			user.Set(c, "guest")
			return next(c)
		}
	})
	a.Get("/", func(c *app.Ctx) error {
		look("handler", c)
		limited, cancel := loop.WithTimeout(c, time.Minute)
		defer cancel()
		user.Set(c.WithContext(limited), "ada")
		look("derived", limited)
		look("detached", loop.Detach(c))
		c.OnEnd(func(t *loop.Task, _ app.Result) { look("end", t) })
		return loop.Go(c, func(t *loop.Task) error {
			look("task", t)
			return workers.IO(t, func(ctx context.Context) (int, error) { look("job", ctx); return 0, nil }).Err(t)
		}).Err(c)
	})
	client := apptest.Start(t, a)
	for range 2 { // nothing is left for the connection's next request
		wantAnswer(t, client.Get("/"), 204, "")
		for want := range strings.FieldsSeq("before= handler=guest derived=ada detached=ada task=ada job=ada end=ada") {
			if got := <-seen; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

func TestCtxCanBeKept(t *testing.T) {
	kept := make(chan *app.Ctx, 2)
	a := mutedApp()
	a.Post("/{name}", func(c *app.Ctx) error { kept <- c; return nil })
	client := apptest.Start(t, a)
	names := []string{"alice", "bobby"}
	for _, name := range names {
		client.WithHeader("Cookie", "n="+name).WithHeader("X-Name", name).Post("/"+name+"?n="+name, name)
	}
	ids := map[string]bool{"": true}
	for _, name := range names {
		c := <-kept
		<-c.Done()
		got := c.Param("name") + c.Query("n") + c.Header("X-Name") + c.Cookie("n") + string(c.Body())
		if got != strings.Repeat(name, 5) || ids[c.ID()] {
			t.Errorf("%s's request, with id %q, now shows %s", name, c.ID(), got)
		}
		ids[c.ID()] = true
	}
}

func TestCtxIDCanBeReplacedAndRestored(t *testing.T) {
	client := startHandler(t, func(c *app.Ctx) error {
		c.SetID(c.Query("id"))
		return app.Errorf(400, "no")
	})
	if p := wantProblemSaying(t, client.Get("/?id=abc"), 400, "no"); p.RequestID != "abc" {
		t.Errorf("got %+v", p)
	}
	wantProblemSaying(t, client.Get("/"), 400, "no")
}

func TestCtxOnEndRunsInReverseWithTheResult(t *testing.T) {
	seen := make(chan string, 2)
	client := startHandler(t, func(c *app.Ctx) error {
		for _, name := range []string{"first", "second"} {
			c.OnEnd(func(t *loop.Task, r app.Result) {
				err := errors.Join(r.Err, loop.Yield(t))
				seen <- fmt.Sprintln(name, r.Status, r.Bytes, err, c.Err())
			})
		}
		return c.Text(201, "four")
	})
	client.Get("/")
	if got := <-seen + <-seen; got != "second 201 4 <nil> context canceled\nfirst 201 4 <nil> context canceled\n" {
		t.Errorf("got %s", got)
	}
}

// The connection reuses its response and its watch, so an earlier request must not reach them.
func TestAKeptCtxCannotTouchItsConnectionsNextRequest(t *testing.T) {
	wireBubble(t, "from the handler and from another task", func(t *testing.T) {
		var first *app.Ctx
		var timing loop.Timing
		a := mutedApp()
		a.Get("/first", func(c *app.Ctx) error {
			first = c
			c.SetHeader("X-Secret", "first")
			return errors.Join(loop.Sleep(c, time.Second), c.Text(200, "first"))
		})
		a.Get("/second", func(c *app.Ctx) error {
			meddle := func(*loop.Task) error {
				first.SetHeader("X-Secret", "late")
				timing = first.Timing()
				if err := first.Text(500, "late"); !errors.Is(err, app.ErrEnded) || first.Response().Status != 0 {
					t.Errorf("a late answer gave %v, and saw %+v", err, first.Response())
				}
				return nil
			}
			return errors.Join(c.Text(201, "second"), meddle(nil), loop.Go(c, meddle).Err(c))
		})
		w := wireMemory(t, apptest.Start(t, a))
		w.send(wireGet("/first")).want(200, "first")
		if header := w.send(wireGet("/second")).want(201, "second"); header.Get("X-Secret") != "" {
			t.Errorf("the second response has %v", header)
		}
		if timing.Awaiting != time.Second || first.Path() != "/first" {
			t.Errorf("the first request now shows %s and %+v", first.Path(), timing)
		}
	})
}
