// Package metrics serves an app's figures in Prometheus's format. It is a package of its own, so
// that only a program that imports it compiles Prometheus's client.
//
//	registry := metrics.Mount(a)
//	registry.MustRegister(myCounter)
//
// Every request is counted, whatever answers it. The label route is a pattern, or "unmatched" or
// "malformed", and an uncommon method is "other". Loop time outside requests has names such as
// "start hook" and "every NAME". For the summary loop_delay_seconds, rate(_sum) / rate(_count) is the mean.
package metrics

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/handlers"
)

// Mount is [New], and adds GET /metrics, which skips the app's Use middleware and so answers during
// a stall. Guards run off the loop, and decide who may read it. With none, only clients on this
// machine may; [Public] lets anybody.
func Mount(a *app.App, guards ...app.Middleware) *prometheus.Registry {
	const maxScrapes = 100 // at once, however busy the other routes are
	if len(guards) == 0 {
		guards = []app.Middleware{handlers.LocalOnly()}
	}
	registry := New(a)
	handlers.Mount(a, "GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorLog:      errorLog{a},
		ErrorHandling: promhttp.ContinueOnError, // one bad collector must not hide the rest
	}), app.OffLoop(guards...), app.SkipMiddleware(), app.MaxRequests(maxScrapes))
	return registry
}

// Public is the guard for [Mount] that lets anybody read the metrics.
func Public(next app.Handler) app.Handler { return next }

// New measures a, and returns a new registry with its figures, the Go runtime's and the process's.
// Collectors that you add to it run off the loop. Call it before the app starts.
func New(a *app.App) *prometheus.Registry {
	requests := newRequests()
	a.Observe(requests.observe)
	registry := prometheus.NewRegistry()
	registry.MustRegister(requests, newState(a),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

type errorLog struct{ app *app.App }

func (l errorLog) Println(v ...any) {
	l.app.Log().Warn().Str("error", fmt.Sprint(v...)).Msg("some metrics could not be served")
}
