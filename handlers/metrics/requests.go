package metrics

import (
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/oneloop-go/oneloop/app"
)

// requests counts and times requests, by labels that no client can add to.
type requests struct {
	total    *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

func newRequests() *requests {
	labels := []string{"route", "method", "status"}
	return &requests{
		total: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "oneloop_requests_total", Help: "Requests that have ended.",
		}, labels),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "oneloop_request_duration_seconds", Help: "Time from a request's arrival to the last byte of its response.",
			Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10},
		}, labels),
	}
}

type outcome struct {
	route, method string
	status        int
}

type series struct {
	total    prometheus.Counter
	duration prometheus.Observer
}

func (m *requests) measure(next app.Handler) app.Handler {
	var mu sync.Mutex
	known := map[outcome]series{} // of one route; the vectors' own lookup costs several times as much
	find := func(o outcome) series {
		mu.Lock()
		defer mu.Unlock()
		s, ok := known[o]
		if !ok {
			labels := []string{o.route, o.method, strconv.Itoa(o.status)}
			s = series{m.total.WithLabelValues(labels...), m.duration.WithLabelValues(labels...)}
			known[o] = s
		}
		return s
	}
	return func(c *app.Ctx) error {
		c.OnEndOffLoop(func(r app.Result) {
			s := find(outcome{c.Route(), methodLabel(c.Method()), r.Status})
			s.total.Inc()
			s.duration.Observe(r.Duration.Seconds())
		})
		return next(c)
	}
}

var methods = []string{
	http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodHead, http.MethodOptions,
}

func methodLabel(method string) string {
	if slices.Contains(methods, method) {
		return method
	}
	return "other"
}
