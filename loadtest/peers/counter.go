package main

import (
	"context"
	"fmt"

	"github.com/oneloop-go/oneloop/loadtest/peers/servers/work"
)

// counting is the smallest job that shares state: each request adds one to a counter in a map. It is not pipelined.
var counting = &load{name: "/count", prepare: prepareWrk, run: func(ctx context.Context, b *bench, p *process) (figures, error) {
	if err := checkCounters(ctx, p.url); err != nil {
		return nil, err
	}
	_, t, err := wrk{url: p.url + "/count/", connections: 64, pipeline: 1, keys: work.Counters}.warmAndRun(ctx, b, b.duration)
	return figures{requestRate: t.rate(), latencyP99: t.P99 / 1000}, err
}}

// checkCounters makes sure that a fresh server really counts, and each key apart.
func checkCounters(ctx context.Context, url string) error {
	counted := func(key, count int) answer {
		return answer{fmt.Sprint("/count/", key), "application/json", fmt.Sprintf(`{"count":%d}`, count)}
	}
	return checkAnswers(ctx, url, []answer{counted(0, 1), counted(0, 2), counted(work.Counters-1, 1)})
}
