package app_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
)

// unsentApp has /{how}/{size}, which answers any method with that many letters.
func unsentApp(config app.Config) (*app.App, *sharedLog) {
	a, log := wireApp(config)
	letters, random := make([]byte, 2<<20), rand.New(rand.NewPCG(1, 2))
	for i := range letters {
		letters[i] = 'a' + byte(random.IntN(26))
	}
	text := string(letters)
	size := func(c *app.Ctx) int { n, _ := strconv.Atoi(c.Param("size")); return n }
	plain := func(c *app.Ctx) error { return c.Text(200, text[:size(c)]) }
	for how, handler := range map[string]app.Handler{
		"text":    plain,
		"bytes":   func(c *app.Ctx) error { return c.Bytes(200, "", letters[:size(c)]) },
		"json":    func(c *app.Ctx) error { return c.JSON(200, text[:size(c)]) },
		"owned":   func(c *app.Ctx) error { return c.JSONOwned(200, text[:size(c)]) },
		"gzip":    handlers.Compress()(plain),
		"dropped": func(c *app.Ctx) error { _ = plain(c); return nil },
		"twice":   func(c *app.Ctx) error { _ = plain(c); return c.JSONOwned(200, text[:size(c)]) },
		"failed":  func(c *app.Ctx) error { _ = plain(c); return app.Errorf(409, "no") },
		"shrunk":  func(c *app.Ctx) error { _ = plain(c); return c.Text(200, text[:size(c)/32]) },
	} {
		a.Handle("", "/"+how+"/{size}", handler)
	}
	handlers.Mount(a, "/mounted/{size}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.PathValue("size"))
		_, _ = w.Write(letters[:n])
	}))
	handlers.Health(a)
	return a, log
}

// fillUnsent sends request on new connections, reading nothing, until one is refused.
func fillUnsent(t *testing.T, a *app.App, client *apptest.Client, request string) (waiting []*wire, refused *wire) {
	t.Helper()
	for range 100 {
		before := a.Stats().UnsentBytes
		w := wireMemory(t, client).send(request)
		if synctest.Wait(); a.Stats().UnsentBytes == before {
			return waiting, w
		}
		waiting = append(waiting, w)
	}
	t.Fatalf("nothing was refused: %+v", a.Stats())
	return nil, nil
}

func TestUnsentResponsesHaveABudget(t *testing.T) {
	for _, how := range []string{"text", "bytes", "json", "owned", "gzip", "dropped", "mounted"} {
		wireBubble(t, how, func(t *testing.T) {
			a, _ := unsentApp(app.Config{MaxUnsent: app.MiB})
			client := apptest.Start(t, a)
			request := wireHead("GET", "/"+how+"/60000", "Accept-Encoding: gzip")
			waiting, refused := fillUnsent(t, a, client, request)
			refused.want(503, "overloaded")
			if held := a.Stats().UnsentBytes; len(waiting) < 7 || held > 1<<20 {
				t.Errorf("%d responses hold %d bytes", len(waiting), held)
			}
			refused.send(wireGet("/healthz")).want(200, "ok")
			refused.send(wireGet("/"+how+"/16000")).want(200, "")
			for _, w := range waiting {
				w.want(200, "")
			}
			refused.send(request).want(200, "")
			wireWantIdle(t, a)
		})
	}
}

func TestRefusedResponseIsNotCopied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := unsentApp(app.Config{MaxUnsent: app.KiB})
		client := apptest.Start(t, a)
		alone, w := fillUnsent(t, a, client, wireGet("/bytes/2000000"))
		w.want(503, "overloaded")
		grew := wireAllocated(func() {
			for range 10 {
				w.send(wireGet("/bytes/2000000")).want(503, "overloaded")
				w.send(wireGet("/text/2000000")).want(503, "overloaded")
			}
		})
		if len(alone) != 1 || grew >= 2000000 {
			t.Errorf("%d were admitted, and the refusals cost %d bytes", len(alone), grew)
		}
	})
}

func TestPagesAndWritesOutlastDownloads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, log := unsentApp(app.Config{MaxUnsent: 16 * app.MiB})
		client := apptest.Start(t, a)
		downloads, refused := fillUnsent(t, a, client, wireGet("/bytes/2097152"))
		refused.want(503, "overloaded")
		pages, refused := fillUnsent(t, a, client, wireGet("/bytes/524288"))
		refused.want(503, "overloaded")
		writes, refused := fillUnsent(t, a, client, wireHead("POST", "/bytes/524288"))
		if len(downloads) != 6 || len(pages) < 2 || len(writes) < 2 {
			t.Errorf("admitted %d downloads, %d pages and %d writes", len(downloads), len(pages), len(writes))
		}
		if h := refused.want(507, "was handled"); h.Get("Retry-After") != "" {
			t.Errorf("a write that was done invites a retry: %v", h)
		}
		refused.send(wireHead("DELETE", "/owned/524288")).want(507, "was handled")
		if synctest.Wait(); len(log.lines("request failed")) != 2 || !strings.Contains(log.String(), "MaxUnsent") {
			t.Errorf("log: %s", log)
		}
	})
}

func TestSlowReadersMakeWay(t *testing.T) {
	for perSecond, status := range map[int64]int{0: 200, 400: 200, 20 << 10: 200, 40 << 10: 503} {
		wireBubble(t, fmt.Sprint(perSecond, " bytes a second"), func(t *testing.T) {
			a, _ := unsentApp(app.Config{MaxUnsent: 8 * app.MiB})
			cut := make(chan error, 10)
			a.Observe(func(_ *app.Ctx, r app.Result) {
				if errors.Is(r.Err, os.ErrDeadlineExceeded) {
					cut <- r.Err
				}
			})
			client := apptest.Start(t, a)
			request := wireGet("/bytes/2097152")
			readers, w := fillUnsent(t, a, client, request)
			w.want(503, "overloaded")
			for _, reader := range readers {
				reader.readEverySecond(t, perSecond)
			}
			time.Sleep(4 * time.Second)
			w.send(request).want(503, "overloaded")
			time.Sleep(20500 * time.Millisecond)
			w.send(request).want(status, "")
			if synctest.Wait(); len(cut) != map[int]int{200: 1}[status] {
				t.Errorf("%d readers were cut off", len(cut))
			}
		})
	}
}

func TestUnsentBytesFollowTheFinalAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := unsentApp(app.Config{})
		w := wireMemory(t, apptest.Start(t, a))
		random := rand.New(rand.NewPCG(3, 4))
		for range 200 {
			how := []string{"text", "json", "owned", "gzip", "twice", "failed", "shrunk"}[random.IntN(7)]
			size := random.IntN(1 << (10 + random.IntN(11)))
			w.send(wireHead("GET", fmt.Sprintf("/%s/%d", how, size), "Accept-Encoding: gzip"))
			synctest.Wait()
			held := a.Stats().UnsentBytes
			sent, _ := strconv.ParseInt(w.want(map[bool]int{true: 409, false: 200}[how == "failed"], "").Get("Content-Length"), 10, 64)
			if sent <= 16<<10 && held != 0 || sent > 16<<10 && (held < sent || held > 2*sent) {
				t.Fatalf("%s of %d: a body of %d bytes holds %d", how, size, sent, held)
			}
		}
		wireWantIdle(t, a)
	})
}
