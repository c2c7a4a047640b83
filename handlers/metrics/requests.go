package metrics

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/oneloop-go/oneloop/app"
)

var (
	requestLabels = []string{"route", "method", "status"}
	requestsTotal = prometheus.NewDesc("oneloop_requests_total", "Requests that have ended.", requestLabels, nil)
	requestTime   = prometheus.NewDesc("oneloop_request_duration_seconds",
		"Time from a request's arrival to the last byte of its response.", requestLabels, nil)
)

const ms = time.Millisecond

var bounds = [...]time.Duration{
	ms / 2, ms, 5 * ms / 2, 5 * ms, 10 * ms, 25 * ms, 50 * ms, 100 * ms, 250 * ms, 500 * ms, 1000 * ms, 2500 * ms, 5000 * ms, 10_000 * ms,
}

// requests counts and times requests, by labels that no client can add to. It keeps its own
// counts, which cost a request two atomic additions and no lock.
type requests struct {
	byRoute atomic.Pointer[map[string][]*series] // copied to be changed
}

type series struct {
	method  string
	status  int
	micros  atomic.Int64
	buckets [len(bounds) + 1]atomic.Uint64
}

func newRequests() *requests {
	m := new(requests)
	m.byRoute.Store(&map[string][]*series{})
	return m
}

func (m *requests) observe(c *app.Ctx, r app.Result) {
	s := m.find(c.Route(), methodLabel(c.Method()), r.Status)
	bucket := 0
	for bucket < len(bounds) && r.Duration > bounds[bucket] {
		bucket++
	}
	s.buckets[bucket].Add(1)
	s.micros.Add(r.Duration.Round(time.Microsecond).Microseconds())
}

func (m *requests) find(route, method string, status int) *series {
	for {
		known := m.byRoute.Load()
		for _, s := range (*known)[route] {
			if s.status == status && s.method == method {
				return s
			}
		}
		more := maps.Clone(*known)
		more[route] = append(slices.Clone(more[route]), &series{method: method, status: status})
		m.byRoute.CompareAndSwap(known, &more)
	}
}

func (m *requests) Describe(descs chan<- *prometheus.Desc) {
	descs <- requestsTotal
	descs <- requestTime
}

func (m *requests) Collect(metrics chan<- prometheus.Metric) {
	for route, all := range *m.byRoute.Load() {
		for _, s := range all {
			count, atMost := uint64(0), map[float64]uint64{}
			for i, bound := range bounds {
				count += s.buckets[i].Load()
				atMost[bound.Seconds()] = count
			}
			count += s.buckets[len(bounds)].Load()
			labels := []string{route, s.method, strconv.Itoa(s.status)}
			metrics <- prometheus.MustNewConstMetric(requestsTotal, prometheus.CounterValue, float64(count), labels...)
			metrics <- prometheus.MustNewConstHistogram(requestTime, count, float64(s.micros.Load())/1e6, atMost, labels...)
		}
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
