package handlers

import (
	"context"
	"net/http"
	"time"

	"github.com/oneloop-go/oneloop/app"
)

// A Check says whether something that the app depends on works; a database's PingContext is
// one. It runs off the loop, and its context ends after two seconds.
type Check func(context.Context) error

const (
	checkTimeout = 2 * time.Second
	// unreadyLag is how far behind the loop may fall before traffic is better sent elsewhere.
	unreadyLag = 5 * time.Second
	// stuckAfter is how long one task may keep the loop before only a restart is likely to help.
	stuckAfter = 30 * time.Second
	// maxChecks is how many requests each health route has in flight.
	maxChecks = 1000
)

func (check Check) run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return check(ctx)
}

type health struct {
	Status    string  `json:"status"`
	LoopLagMS float64 `json:"loop_lag_ms"`
}

// Health adds two routes that skip the app's Use middleware and have request limits of their own, so they
// answer during a stall and under overload.
//
// GET /healthz is 200 unless one task has kept the loop for 30 seconds. GET /readyz is 200 unless the app
// is shutting down, its loop is five seconds behind, or one of the checks fails; then it is
// 503, and a check's error is logged but not sent.
func Health(a *app.App, checks ...Check) {
	healthy := func(c *app.Ctx) error {
		c.SetHeader("Cache-Control", "no-store")
		return c.JSON(http.StatusOK, health{"ok", milliseconds(a.Loop().Lag())})
	}
	opts := []app.RouteOption{app.OffLoop(), app.SkipMiddleware(), app.MaxRequests(maxChecks)}
	a.Get("/healthz", func(c *app.Ctx) error {
		if l := a.Loop(); l.Lag() >= stuckAfter && l.Stats().Blocked >= stuckAfter {
			return app.Errorf(http.StatusServiceUnavailable, "the loop has been blocked for over %v", stuckAfter)
		}
		return healthy(c)
	}, opts...)
	a.Get("/readyz", func(c *app.Ctx) error {
		if err := ready(c, checks); err != nil {
			return err
		}
		return healthy(c)
	}, opts...)
}

func ready(c *app.Ctx, checks []Check) error {
	select {
	case <-c.App().Stopping():
		return app.Errorf(http.StatusServiceUnavailable, "the server is shutting down")
	default:
	}
	if lag := c.App().Loop().Lag(); lag > unreadyLag {
		return app.Errorf(http.StatusServiceUnavailable, "the loop is %v behind", lag.Round(time.Second))
	}
	for _, check := range checks {
		if err := check.run(c); err != nil {
			return &app.Error{Status: http.StatusServiceUnavailable, Detail: "something that the server depends on is failing", Err: err}
		}
	}
	return nil
}
