package metrics_test

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers/metrics"
	"github.com/oneloop-go/oneloop/workers"
)

func TestEveryMetricPassesPromlint(t *testing.T) {
	a := app.New(app.Config{LogLevel: "off"})
	registry := metrics.New(a)
	a.Get("/job", func(c *app.Ctx) error { return workers.DoCPU(c, func(context.Context) error { return nil }).Err(c) })
	client := apptest.Start(t, a)
	client.Get("/job")
	_ = client.Shutdown() // so that the request has been counted
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	if problems, err := promlint.NewWithMetricFamilies(families).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("problems: %v (%v)", problems, err)
	}
}

func TestDelayIsASummaryOfMilliseconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := app.New(app.Config{LogLevel: "off"})
		registry := metrics.New(a)
		a.Get("/freeze", func(*app.Ctx) error { time.Sleep(2 * time.Second); return nil })
		apptest.Start(t, a).Get("/freeze")
		time.Sleep(8 * time.Second)
		families, _ := registry.Gather()
		for _, f := range families {
			if f.GetName() == "oneloop_loop_delay_seconds" {
				// A mean of one second, for a fifth of the time.
				if s := f.GetMetric()[0].GetSummary(); s.GetSampleCount() != 10_000 || math.Round(s.GetSampleSum()) != 2000 {
					t.Errorf("got %v", s)
				}
				return
			}
		}
		t.Error("it is missing")
	})
}

func TestBudgetIsShownByRouteAndKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := app.New(app.Config{LogLevel: "off"})
		workers.Of(a.Loop()).Configure(workers.Options{Workers: 1}, workers.Options{})
		registry := metrics.New(a)
		gate := make(chan struct{})
		defer close(gate)
		a.Get("/work", func(c *app.Ctx) error {
			for range 3 {
				workers.DoCPU(c, func(context.Context) error { <-gate; return nil })
			}
			return c.Text(200, "started")
		})
		apptest.Start(t, a).Get("/work")
		time.Sleep(2 * time.Second)

		families, _ := registry.Gather()
		got := map[string]float64{}
		for _, f := range families {
			for _, m := range f.GetMetric() {
				name := f.GetName()
				for _, label := range m.GetLabel() {
					name += "," + label.GetValue()
				}
				got[name] = m.GetGauge().GetValue() + m.GetCounter().GetValue()
			}
		}
		for name, want := range map[string]float64{
			"cpu_budget_seconds_total,job,GET /work": 2,
			"cpu_budget_running,job,GET /work":       1,
			"cpu_budget_queued,job,GET /work":        2,
			"background_requests":                    1,
			"unsent_body_bytes":                      0,
		} {
			if value, ok := got["oneloop_"+name]; !ok || value != want {
				t.Errorf("%s is %v (present: %v), want %v", name, value, ok, want)
			}
		}
	})
}
