package app_test

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

func TestWritesThatAreNeverAwaitedAreStored(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db *sql.DB) {
		sqltest.Exec(t, db, "create table visits (n integer)")
		insert := func(c *app.Ctx) error {
			workers.Exec(c, db, "insert into visits values (1)")
			return nil
		}
		a := mutedApp()
		a.Post("/plain", insert)
		a.With(handlers.Timeout(time.Minute)).Post("/timed", insert)
		client := apptest.Start(t, a)
		for range 100 {
			client.Post("/plain", nil)
			client.Post("/timed", nil)
		}
		var rows int
		if err := errors.Join(client.Shutdown(), db.QueryRow("select count(*) from visits").Scan(&rows)); err != nil || rows != 200 {
			t.Errorf("got %d rows and %v, want 200", rows, err)
		}
	})
}

func TestBackgroundWorkIsCountedAndBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, fired := new(sharedLog), 0
		a := app.New(app.Config{MaxBackground: 3, LogOutput: log})
		a.Post("/later", func(c *app.Ctx) error {
			loop.After(c, time.Second, func(*loop.Task) { fired += len(c.Body()) })
			return nil
		})
		a.Get("/fired", func(c *app.Ctx) error { return c.JSON(200, fired) })
		client := apptest.Start(t, a)
		for _, want := range []int{204, 204, 204, 503} {
			if res := client.Post("/later", "ab"); res.Status != want {
				t.Errorf("got %v, want %d", res, want)
			}
			synctest.Wait()
		}
		wantAnswer(t, client.Get("/fired"), 200, "0")
		if s := a.Stats(); s.Background != 3 || s.BufferedBytes != 6 || !strings.Contains(log.String(), "ONELOOP_MAX_BACKGROUND") {
			t.Errorf("the statistics are %+v, and the log is %s", s, log)
		}
		time.Sleep(2 * time.Second)
		wantAnswer(t, client.Get("/fired"), 200, "6")
		if s := a.Stats(); s.Background != 0 || s.BufferedBytes != 0 {
			t.Errorf("afterwards the statistics are %+v", s)
		}

		wantAnswer(t, client.Post("/later", "ab"), 204, "")
		if err := client.Shutdown(); err != nil || !strings.Contains(log.String(), loop.ErrTimerDropped.Error()) {
			t.Errorf("shutdown gave %v, and logged %s", err, log)
		}
	})
}

func TestADisconnectCancelsBackgroundWorkOnlyDuringARead(t *testing.T) {
	forever := streaming.NDJSON(streaming.Generate(func(ctx context.Context, put func(int) error) error {
		_ = put(1)
		<-ctx.Done()
		return nil
	}))
	for _, tc := range []struct {
		name, method string
		rest         app.Handler
		want         error
	}{
		{"during a GET", "GET", func(c *app.Ctx) error { return loop.Sleep(c, time.Minute) }, context.Canceled},
		{"during a POST", "POST", func(c *app.Ctx) error { return loop.Sleep(c, time.Minute) }, nil},
		{"during a stream", "POST", func(c *app.Ctx) error { return c.Stream(forever) }, context.Canceled},
		{"after a GET's answer", "GET", func(c *app.Ctx) error { return loop.Sleep(c, 500*time.Millisecond) }, nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a, ended := mutedApp(), make(chan error, 1)
				a.Handle(tc.method, "/", func(c *app.Ctx) error {
					loop.Go(c, func(t *loop.Task) error { ended <- loop.Sleep(t, time.Hour); return nil })
					return tc.rest(c)
				})
				conn, err := apptest.Start(t, a).Dial(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				time.AfterFunc(time.Second, func() { conn.Close() })
				_, _ = io.WriteString(conn, tc.method+" / HTTP/1.1\r\nHost: x\r\n\r\n")
				_, _ = io.Copy(io.Discard, conn)
				if err := <-ended; !errors.Is(err, tc.want) {
					t.Errorf("the task ended with %v, want %v", err, tc.want)
				}
			})
		})
	}
}

type tenantKey struct{}

type withTenant struct{ loop.Context }

func (w withTenant) Value(key any) any {
	if key == (tenantKey{}) {
		return "oak"
	}
	return w.Context.Value(key)
}

func TestAStreamKeepsItsHandlersValuesAndStatus(t *testing.T) {
	a := mutedApp()
	a.Use(func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error { return next(c.WithContext(withTenant{c})) }
	}, handlers.Timeout(time.Minute))
	tenant := streaming.NDJSON(streaming.Generate(func(ctx context.Context, put func(any) error) error { return put(ctx.Value(tenantKey{})) }))
	a.Post("/created", func(c *app.Ctx) error {
		c.SetStatus(http.StatusCreated)
		return c.Stream(tenant)
	})
	a.Post("/replaced", func(c *app.Ctx) error { return errors.Join(c.Text(404, "no"), c.Stream(tenant)) })
	client := apptest.Start(t, a)
	wantAnswer(t, client.Post("/created", nil), 201, "\"oak\"\n")
	wantAnswer(t, client.Post("/replaced", nil), 200, "\"oak\"\n")
}

func TestShutdownHooksFollowBackgroundWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := mutedApp()
		var order []string
		var never loop.Emitter[int]
		a.Post("/", func(c *app.Ctx) error {
			loop.Go(c, func(t *loop.Task) error { _, err := never.Next(t); return err })
			loop.Go(c, func(t *loop.Task) error {
				defer func() { order = append(order, "work") }()
				return loop.Sleep(t, time.Second)
			})
			return nil
		})
		a.OnShutdown(func(*loop.Task) error { order = append(order, "hook"); return nil })
		client, began := apptest.Start(t, a), time.Now()
		client.Post("/", nil)
		if err := client.Shutdown(); err != nil || strings.Join(order, " ") != "work hook" || time.Since(began) > 2*time.Second {
			t.Errorf("got %q and %v after %v", order, err, time.Since(began))
		}
	})
}

func TestAWriteThatWasRefusedIsNotAcknowledged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, gate := app.New(app.Config{IOWorkers: 1, JobBacklog: 1, LogLevel: "off"}), make(chan struct{})
		defer close(gate)
		job := func(context.Context) error { <-gate; return nil }
		write := func(c loop.Context) *loop.Promise[loop.Void] { return workers.DoIO(c, job) }
		a.Handle("", "/forgets", func(c *app.Ctx) error { write(c); return nil })
		a.Post("/later", func(c *app.Ctx) error { write(c); return loop.Sleep(c, time.Second) })
		a.Post("/detached", func(c *app.Ctx) error { write(loop.Detach(c)); return nil })
		a.Post("/copes", func(c *app.Ctx) error { _ = write(c).Err(c); return nil })
		client := apptest.Start(t, a)
		for _, step := range []struct {
			method, path string
			want         int
		}{
			{"POST", "/forgets", 204}, {"POST", "/forgets", 204}, {"POST", "/forgets", 503}, {"POST", "/later", 503},
			{"GET", "/forgets", 204}, {"POST", "/detached", 204}, {"POST", "/copes", 204},
		} {
			if res := client.Do(step.method, step.path, nil); res.Status != step.want {
				t.Errorf("%s %s: got %v, want %d", step.method, step.path, res, step.want)
			}
		}
	})
}
