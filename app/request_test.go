package app_test

import (
	"context"
	"errors"
	"fmt"
	"io"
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

var wireCrashes = map[string]func(){"panic": func() { panic("boom") }, "Goexit": runtime.Goexit}

func TestCrashFailsOnlyItsOwnRequest(t *testing.T) {
	places := []string{"handler", "after an await", "off-loop route", "middleware before", "middleware after",
		"off-loop middleware before", "off-loop middleware after", "hook", "off-loop hook"}
	for kind, crash := range wireCrashes {
		for _, place := range places {
			wireBubble(t, kind+" in "+place, func(t *testing.T) {
				at := func(c *app.Ctx, here string) {
					if here == place && c.Path() == "/crash" {
						crash()
					}
				}
				middleware := func(name string) app.Middleware {
					return func(next app.Handler) app.Handler {
						return func(c *app.Ctx) error {
							at(c, name+" before")
							err := next(c)
							at(c, name+" after")
							return err
						}
					}
				}
				a, log := wireApp(app.Config{})
				ended := make(chan int, 2)
				a.UseOffLoop(func(next app.Handler) app.Handler {
					return func(c *app.Ctx) error {
						if c.Path() == "/crash" {
							c.OnEndOffLoop(func(r app.Result) { ended <- r.Status })
							c.OnEndOffLoop(func(app.Result) { at(c, "off-loop hook") })
							c.OnEnd(func(*loop.Task, app.Result) { at(c, "hook") })
						}
						return next(c)
					}
				}, middleware("off-loop middleware"))
				a.Use(middleware("middleware"))
				if place == "off-loop route" {
					a.Post("/crash", func(c *app.Ctx) error { at(c, place); return nil }, app.OffLoop())
				} else {
					a.Post("/crash", func(c *app.Ctx) error {
						at(c, "handler")
						err := loop.Sleep(c, time.Second)
						at(c, "after an await")
						return err
					})
				}
				a.Get("/bystander", func(c *app.Ctx) error { return errors.Join(loop.Sleep(c, time.Minute), wirePong(c)) })
				client := apptest.Start(t, a)
				bystander := wireMemory(t, client).send(wireGet("/bystander"))

				status := 500
				if strings.HasSuffix(place, "hook") {
					status = 204
				}
				w := wireMemory(t, client)
				w.send(wireGet("/ping")).want(200, "pong")
				w.send(wireDeclare("/crash", 2)+"ab").want(status, "")
				bystander.want(200, "pong")
				wireMemory(t, client).send(wireGet("/ping")).want(200, "pong")
				wireWantIdle(t, a)
				synctest.Wait()

				if len(ended) != 1 || <-ended != status {
					t.Errorf("the other hook did not hear %d, once", status)
				}
				lines := log.lines("recovered from a panic")
				if len(lines) != 1 || lines[0]["route"] != "POST /crash" || lines[0]["request_id"] == nil ||
					!strings.Contains(fmt.Sprint(lines[0]["stack"]), "request_test.go") {
					t.Errorf("want one report with the route, id and stack, got: %s", log)
				}
			})
		}
	}
}

// Goexit loses what fasthttp has buffered. Its 500 must not stand in for that.
func TestGoexitNeverAnswersForAnEarlierRequest(t *testing.T) {
	a, _ := wireApp(app.Config{})
	a.Get("/exit", func(*app.Ctx) error { runtime.Goexit(); return nil })
	a.Get("/long", func(c *app.Ctx) error { return c.Text(200, strings.Repeat("x", 4100)) })
	addr, _ := serveLoopback(t, a)
	for _, first := range []string{"/ping", "/long"} {
		got, err := io.ReadAll(wireTCP(t, addr).send(wireGet(first) + wireGet("/exit")))
		before, _, answered := strings.Cut(string(got), "HTTP/1.1 500")
		if whole := strings.HasSuffix(before, "pong") || strings.Count(before, "x") >= 4100; err != nil || answered && !whole {
			t.Errorf("%s: a 500 follows %d bytes of its response (%v)", first, len(before), err)
		}
	}
}

func TestKeptCtxNeverShowsAnotherRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		view := func(c *app.Ctx) []string {
			return []string{c.Param("name"), c.Query("q"), c.Header("Name"), c.Cookie("c"), string(c.Body())}
		}
		var kept []*app.Ctx
		var seen [][]string
		a, _ := wireApp(app.Config{})
		a.Post("/keep/{name}", func(c *app.Ctx) error {
			err := c.Text(200, "for "+c.Param("name"))
			for _, old := range kept {
				old.SetHeader("Stale", "yes")
				if err := old.Text(200, "stale"); !errors.Is(err, app.ErrEnded) || old.ID() == c.ID() {
					t.Errorf("an ended request gave %v, and the id %s", err, old.ID())
				}
			}
			kept, seen = append(kept, c), append(seen, view(c))
			return err
		})
		client := apptest.Start(t, a)
		w := wireMemory(t, client)
		names := []string{"alice", "bobby", "carol"}
		for i, name := range names {
			if i == 2 {
				w = wireMemory(t, client)
			}
			w.send(wireDeclare("/keep/"+name+"?q="+name, 5, "Name: "+name, "Cookie: c="+name) + name)
			if h := w.want(200, "for "+name); h.Get("Stale") != "" {
				t.Errorf("headers: %v", h)
			}
		}
		for i, name := range names {
			if want := slices.Repeat([]string{name}, 5); !slices.Equal(seen[i], want) || !slices.Equal(view(kept[i]), want) {
				t.Errorf("%s became %q and %q", name, seen[i], view(kept[i]))
			}
		}
	})
}

func TestWorkOutlivesItsRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := wireApp(app.Config{})
		events := make(chan string, 10)
		a.Post("/start", func(c *app.Ctx) error {
			for name, c := range map[string]loop.Context{"own": c, "detached": loop.Detach(c)} {
				loop.After(c, time.Minute, func(*loop.Task) { events <- name + " timer" })
				loop.Go(c, func(t *loop.Task) error {
					events <- fmt.Sprint(name, " task ", loop.Sleep(t, time.Minute) == nil)
					return nil
				})
				workers.DoIO(c, func(ctx context.Context) error {
					select {
					case <-ctx.Done():
					case <-time.After(time.Minute):
					}
					events <- fmt.Sprint(name, " job ", ctx.Err() == nil)
					return nil
				})
			}
			return loop.Sleep(c, time.Second)
		})
		apptest.Start(t, a).Post("/start", nil)
		time.Sleep(time.Hour)
		var got []string
		for len(events) > 0 {
			got = append(got, <-events)
		}
		slices.Sort(got)
		if want := []string{"detached job true", "detached task true", "detached timer", "own job true", "own task true", "own timer"}; !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	})
}

func TestOnEndFollowsTheLastByte(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, ended := wireBigApp(app.Config{}, 10)
		w := wireMemory(t, apptest.Start(t, a)).send(wireGet("/big") + wireGet("/ping"))
		time.Sleep(time.Second)
		if len(ended) > 0 {
			t.Fatal("the hook ran before the client had read anything")
		}
		w.want(200, "end")
		if r := <-ended; r.Status != 200 || r.Bytes != 13 || r.Duration != time.Second || r.Err != nil {
			t.Errorf("result: %+v", r)
		}
		w.want(200, "pong")
	})
}

func TestUnreadResponseDoesNotHoldTheLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := wireBigApp(app.Config{}, 1<<20)
		client := apptest.Start(t, a)
		began := time.Now()
		wireMemory(t, client).send(wireGet("/big"))
		wireMemory(t, client).send(wireDeclare("/size", 10) + "half")
		synctest.Wait()
		wireMemory(t, client).send(wireGet("/ping")).want(200, "pong")
		wireWantElapsed(t, began, 0)
	})
}

func TestAdmissionDuringAFreeze(t *testing.T) {
	body := strings.Repeat("x", 40_000)
	request := wireDeclare("/freeze", len(body)) + body
	for name, c := range map[string]struct {
		config  app.Config
		options []app.RouteOption
	}{
		"requests":       {config: app.Config{MaxRequests: 2}},
		"per route":      {options: []app.RouteOption{app.MaxRequests(2)}},
		"buffered bytes": {config: app.Config{MaxBuffered: 100_000}},
	} {
		t.Run(name, func(t *testing.T) {
			a, _ := wireApp(c.config)
			frozen, thaw := context.WithCancel(t.Context())
			defer thaw()
			a.Post("/freeze", func(c *app.Ctx) error { <-frozen.Done(); return wireSize(c) }, c.options...)
			a.Get("/health", wirePong, app.OffLoop())
			addr, _ := serveLoopback(t, a)

			admitted := []*wire{wireTCP(t, addr).send(request), wireTCP(t, addr).send(request)}
			full := func() bool { return a.Stats() == app.Stats{Requests: 2, BufferedBytes: 80_000} }
			wireEventually(t, "two requests in flight", full)
			for range 3 {
				wireTCP(t, addr).send(request).want(503, "overloaded")
			}
			wireTCP(t, addr).send(wireGet("/health")).want(200, "pong")
			wireEventually(t, "refusals that leave nothing behind", full)

			thaw()
			for range 2 { // the second time, their places have been given back
				for _, w := range admitted {
					w.want(200, "40000")
				}
				wireWantIdle(t, a)
				for _, w := range admitted {
					w.send(request)
				}
			}
		})
	}
}

func TestOneBodyMayExceedTheBufferBudgetAlone(t *testing.T) {
	a, _ := wireApp(app.Config{MaxBuffered: app.KiB})
	if res := apptest.Start(t, a).Post("/size", strings.Repeat("x", 1<<20)); res.Body != "1048576" {
		t.Error(res)
	}
}
