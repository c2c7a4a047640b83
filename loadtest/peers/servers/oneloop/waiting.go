package main

import (
	"context"
	"fmt"
	"net/http"
	"os"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loadtest/peers/servers/work"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

// waitingRoutes relay the routes of UPSTREAM_URL, and the contents of SMALL_FILE.
func waitingRoutes(a *app.App) {
	upstream, file := os.Getenv("UPSTREAM_URL"), os.Getenv("SMALL_FILE")
	a.Get("/upstream/fetch/{route}", func(c *app.Ctx) error {
		res, err := workers.Fetch(c, workers.Request{URL: upstream + "/" + c.Param("route")}).Await(c)
		if err != nil {
			return err
		}
		if res.Status != http.StatusOK {
			return fmt.Errorf("the upstream answered %d", res.Status)
		}
		return c.Bytes(http.StatusOK, "text/plain", res.Body)
	})
	a.Get("/upstream/job/{route}", func(c *app.Ctx) error {
		url := upstream + "/" + c.Param("route")
		return relay(c, workers.IO(c, func(ctx context.Context) ([]byte, error) { return work.Get(ctx, url) }))
	})
	a.Get("/file", func(c *app.Ctx) error { return relay(c, workers.ReadFile(c, file, 0)) })
}

func relay(c *app.Ctx, text *loop.Promise[[]byte]) error {
	body, err := text.Await(c)
	if err != nil {
		return err
	}
	return c.Bytes(http.StatusOK, "text/plain", body)
}
