package main

import (
	"context"
	"testing"

	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

func TestALinkDeletedDuringASlowFillStopsRedirecting(t *testing.T) {
	each(t, func(t *testing.T, r *fixture, ada *apptest.Client) {
		feed := r.subscribe("ada@example.com")
		create(t, ada, "go")
		wantEvent(t, feed, `created {"code":"go"}`) // so that only the deletion can void the fill

		read := make(chan error, 1)
		gate, open := context.WithCancel(t.Context())
		defer open()
		var slow *loop.Promise[target]
		r.onLoop(func(c *loop.Task) error {
			slow = loop.Async(c, func(c *loop.Task) (target, error) {
				return r.targets.Get(c, "go", func(c *loop.Task) (target, error) {
					to, err := r.lookUp(c, "go")
					read <- err
					return to, workers.DoIO(c, func(context.Context) error { <-gate.Done(); return err }).Err(c)
				})
			})
			return nil
		})
		if err := <-read; err != nil {
			t.Fatal(err)
		}
		want(t, ada.Do("DELETE", "/links/go", nil), 204, "")
		want(t, r.Get("/go"), 404, "")
		open()
		r.onLoop(func(c *loop.Task) error { return slow.Err(c) })
		want(t, r.Get("/go"), 404, "")
	})
}

func TestClicksCountOnceThroughFailedFlushes(t *testing.T) {
	each(t, func(t *testing.T, r *fixture, ada *apptest.Client) {
		r.app.Loop().StopTimers() // the test does the flushing
		create(t, ada, "go")
		sqltest.Exec(t, r.db, "alter table flushes rename to away")
		for range 3 {
			wantRedirect(t, r, "/go", "https://example.com/go")
			if r.app.Loop().Do(t.Context(), r.flush) == nil {
				t.Fatal("the flush did not fail")
			}
		}
		want(t, r.Do("HEAD", "/go", nil), 302, "")
		sqltest.Exec(t, r.db, "alter table away rename to flushes")

		// A commit whose answer is lost leaves the batch waiting.
		r.onLoop(func(c *loop.Task) error { return r.write(c, r.unsaved.add) })
		wantNumber(t, r.db, "select clicks from links", 1)
		r.onLoop(r.flush)
		wantNumber(t, r.db, "select clicks from links", 3)
	})
}
