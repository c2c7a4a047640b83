package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/oneloop-go/oneloop/loadtest"
)

// pingWhileParsing pings beside clients that each post a JSON array of about size bytes, over and over.
func pingWhileParsing(size int) *load {
	const path = "/nonblocking/json"
	return &load{name: path, run: func(ctx context.Context, b *bench, p *process) (figures, error) {
		body, rows := []byte{'['}, int64(0)
		for ; len(body) < size; rows++ {
			body = append(appendRow(body, rows), ',')
		}
		body[len(body)-1] = ']'
		if err := checkPost(ctx, p.url+path, string(body), http.StatusOK, fmt.Sprintf(`{"items":%d}`, rows)); err != nil {
			return nil, err
		}
		pings, parses, err := pingBeside(ctx, p, b.duration, loadtest.Options{
			URL: p.url + path, Concurrency: heavyClients, Body: body, Header: http.Header{"Content-Type": {"application/json"}},
		})
		if err != nil {
			return nil, err
		}
		return figures{pingP99: milliseconds(pings.Latency.P99), parseRate: parses.Throughput()}, nil
	}}
}
