package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/oneloop-go/oneloop/loadtest"
)

const (
	// connectWarmup lets thousands of clients, and the server's calls for them, connect.
	connectWarmup = 2 * time.Second
	// longestProbes ends the probes well before the hung calls time out.
	longestProbes = 10 * time.Second
)

// callUpstream has clients wait for the slow upstream, which the server calls in the given way.
func callUpstream(way string, clients int) *load {
	path := "/upstream/" + way + "/slow"
	return &load{
		name: fmt.Sprintf("%s, %d clients", path, clients), prepare: buildTool("upstream"), fixture: withUpstream,
		run: func(ctx context.Context, b *bench, p *process) (figures, error) {
			if err := checkAnswers(ctx, p.url, []answer{{path, "text/plain", "done"}}); err != nil {
				return nil, err
			}
			d, done := b.halfDuration(), 0.0
			_, err := send(ctx, loadtest.Options{
				URL: p.url + path, Concurrency: clients, Duration: connectWarmup + d,
				Observe: func(s loadtest.Sample) { done += shareWithin(s, connectWarmup, connectWarmup+d) },
			})
			return figures{requestRate: done / d.Seconds()}, err
		},
	}
}

var idleProbes = &load{name: "idle", fixture: withFiles, run: probeDisk}

// probeDisk times select 1 and ReadFile, each at a fixed rate.
func probeDisk(ctx context.Context, b *bench, p *process) (figures, error) {
	probes := []answer{{"/sqlite/one", "application/json", "1"}, {"/file", "text/plain", smallFile}}
	if err := checkAnswers(ctx, p.url, probes); err != nil {
		return nil, err
	}
	var results [2]*loadtest.Result
	var errs [2]error
	var wg sync.WaitGroup
	for i, probe := range probes {
		opts := loadtest.Options{URL: p.url + probe.path, Rate: pingRate, Warmup: warmup, Duration: min(b.halfDuration(), longestProbes)}
		wg.Go(func() { results[i], errs[i] = send(ctx, opts) })
	}
	wg.Wait()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	query, file := results[0].Latency, results[1].Latency
	return figures{
		selectP50: milliseconds(query.P50), selectP99: milliseconds(query.P99),
		readFileP50: milliseconds(file.P50), readFileP99: milliseconds(file.P99),
	}, nil
}

// probesBesideHung is idleProbes, while the server waits for calls that it made in the given way.
func probesBesideHung(way string, calls int) *load {
	path := "/upstream/" + way + "/hung"
	return &load{
		name: "beside " + path, prepare: buildTool("upstream"), fixture: withFilesAndUpstream,
		run: func(ctx context.Context, b *bench, p *process) (figures, error) {
			addr := strings.TrimPrefix(p.url, "http://")
			for range calls {
				conn, err := net.DialTimeout("tcp", addr, requestTimeout)
				if err != nil {
					return nil, err
				}
				defer conn.Close()
				if _, err := fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", path, addr); err != nil {
					return nil, err
				}
			}
			if err := awaitHung(ctx, p, calls); err != nil {
				return nil, err
			}
			return probeDisk(ctx, b, p)
		},
	}
}

// awaitHung waits until the upstream holds all the calls. A server may queue or refuse
// some of them, which gets a notice.
func awaitHung(ctx context.Context, p *process, calls int) error {
	for deadline := time.Now().Add(5 * time.Second); ; {
		waiting, err := getText(ctx, p.env["UPSTREAM_URL"]+"/waiting")
		switch {
		case err != nil || waiting == strconv.Itoa(calls):
			return err
		case time.Now().Before(deadline):
		case waiting == "0":
			return errors.New("no call reached the upstream")
		default:
			p.notice(fmt.Sprintf("%s of %d calls reached the upstream", waiting, calls))
			return nil
		}
		if err := sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}
