// Command generate loads one URL with loadtest or vegeta, in a process of its own so that its
// CPU time can be read. It prints its totals as pipeline.lua does.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/oneloop-go/oneloop/loadtest"
)

type totals struct {
	Requests     int64            `json:"requests"`
	Microseconds int64            `json:"microseconds"`
	P50          int64            `json:"p50"` // In microseconds, like the next two.
	P99          int64            `json:"p99"`
	Max          int64            `json:"max"`
	Errors       map[string]int64 `json:"errors"`
}

func main() {
	var opts loadtest.Options
	tool := flag.String("tool", "loadtest", "loadtest or vegeta")
	flag.StringVar(&opts.URL, "url", "", "what to GET")
	flag.Float64Var(&opts.Rate, "rate", 0, "requests a second")
	flag.IntVar(&opts.Concurrency, "concurrency", 0, "clients, instead of a rate")
	flag.DurationVar(&opts.Duration, "duration", time.Second, "how long to send")
	flag.Parse()

	var t totals
	err := opts.Validate()
	switch {
	case err != nil:
	case *tool == "loadtest":
		t, err = withLoadtest(opts)
	case *tool == "vegeta":
		t = withVegeta(opts)
	default:
		err = fmt.Errorf("-tool is %q: want loadtest or vegeta", *tool)
	}
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(t)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func withLoadtest(opts loadtest.Options) (totals, error) {
	res, err := loadtest.Run(context.Background(), opts)
	if err != nil {
		return totals{}, err
	}
	failures := map[string]int64{}
	for cause, failure := range res.Errors {
		failures[string(cause)] = failure.Count
	}
	l := res.Latency
	return totals{res.Sent, res.Elapsed.Microseconds(), l.P50.Microseconds(), l.P99.Microseconds(), l.Max.Microseconds(), failures}, nil
}

// withVegeta keeps no bodies and encodes no results, which makes it cheaper than the vegeta command.
func withVegeta(opts loadtest.Options) totals {
	options := []func(*vegeta.Attacker){vegeta.MaxBody(0), vegeta.Proxy(nil)}
	if n := uint64(opts.Concurrency); n > 0 { // A rate of zero is as fast as the workers can go.
		options = append(options, vegeta.Workers(n), vegeta.MaxWorkers(n))
	}
	target := vegeta.NewStaticTargeter(vegeta.Target{Method: http.MethodGet, URL: opts.URL})
	pace := vegeta.Rate{Freq: int(opts.Rate), Per: time.Second}

	var m vegeta.Metrics
	failures := map[string]int64{}
	for res := range vegeta.NewAttacker(options...).Attack(target, pace, opts.Duration, "") {
		m.Add(res)
		if res.Error != "" {
			failures[res.Error]++
		}
	}
	m.Close()
	l := m.Latencies
	return totals{int64(m.Requests), (m.Duration + m.Wait).Microseconds(), l.P50.Microseconds(), l.P99.Microseconds(), l.Max.Microseconds(), failures}
}
