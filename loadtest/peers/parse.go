package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/oneloop-go/oneloop/loadtest"
)

const parsePath = "/nonblocking/json"

// pingWhileParsing pings beside clients that each post a JSON array of about size bytes, over and over.
func pingWhileParsing(size int) *load {
	return &load{name: parsePath, run: func(ctx context.Context, b *bench, p *process) (figures, error) {
		heavy, err := postArray(ctx, p, size)
		if err != nil {
			return nil, err
		}
		heavy.Concurrency = heavyClients
		pings, parses, err := pingBeside(ctx, p, b.duration, heavy)
		if err != nil {
			return nil, err
		}
		return figures{pingP99: milliseconds(pings.Latency.P99), parseRate: parses.Throughput()}, nil
	}}
}

// postArray checks that p counts the items of an array of about size bytes, and returns that request.
func postArray(ctx context.Context, p *process, size int) (loadtest.Options, error) {
	body, rows := []byte{'['}, int64(0)
	for ; len(body) < size; rows++ {
		body = append(appendRow(body, rows), ',')
	}
	body[len(body)-1] = ']'
	err := checkPost(ctx, p.url+parsePath, string(body), http.StatusOK, fmt.Sprintf(`{"items":%d}`, rows))
	return loadtest.Options{URL: p.url + parsePath, Body: body, Header: http.Header{"Content-Type": {"application/json"}}}, err
}
