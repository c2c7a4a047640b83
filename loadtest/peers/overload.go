package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/oneloop-go/oneloop/loadtest"
)

const (
	// The load, in parts of the capacity: the usual part runs before, during and after the excess.
	usualLoad, excessLoad = 0.5, 1.5

	recoveryWatch = 1500 * time.Millisecond
	// A server has recovered once every request for this long succeeds at normal latency.
	recoveredFor = 250 * time.Millisecond
)

// overload finds the capacity of path, sends it twice that, and watches it recover.
func overload(path string) *load {
	return &load{name: path, run: func(ctx context.Context, b *bench, p *process) (figures, error) {
		url := p.url + path
		full, err := send(ctx, loadtest.Options{URL: url, Concurrency: min(4*runtime.NumCPU(), 64), Warmup: warmup / 4, Duration: time.Second})
		if err != nil {
			return nil, fmt.Errorf("finding the capacity: %w", err)
		}
		capacity := full.Throughput()
		calm, err := send(ctx, loadtest.Options{URL: url, Rate: usualLoad * capacity, Duration: time.Second / 2})
		if err != nil {
			return nil, fmt.Errorf("finding the normal latency: %w", err)
		}

		var usual, excess []loadtest.Sample
		var usualErr, excessErr error
		var wg sync.WaitGroup
		wg.Go(func() { usual, usualErr = offer(ctx, p, url, usualLoad*capacity, b.duration+recoveryWatch) })
		wg.Go(func() { excess, excessErr = offer(ctx, p, url, excessLoad*capacity, b.duration) })
		early, earlyErr := p.memoryAfter(ctx, b.duration/3)
		late, lateErr := p.memoryAfter(ctx, b.duration-b.duration/3)
		wg.Wait()
		if err := errors.Join(usualErr, excessErr, earlyErr, lateErr); err != nil {
			return nil, err
		}

		got, err := underExcess(slices.Concat(usual, excess), b.duration, capacity)
		if err != nil {
			return nil, err
		}
		took, recovered := recovery(usual, b.duration, 2*calm.Latency.P99)
		if !recovered {
			p.notice("the server had not recovered when the trial ended, so its recovery took longer than shown")
		}
		got[capacityRate], got[recoveryTime], got[lateGrowth] = capacity, milliseconds(took), (late-early)/mebibyte
		return got, nil
	}}
}

// offer sends at a fixed rate, and returns every outcome. Any but a 200 or a 503 is an error.
func offer(ctx context.Context, p *process, url string, rate float64, d time.Duration) (all []loadtest.Sample, err error) {
	res, err := loadtest.Run(ctx, loadtest.Options{
		URL: url, Rate: rate, Duration: d, Timeout: requestTimeout,
		Observe: func(s loadtest.Sample) { all = append(all, s) },
	})
	if err != nil {
		return nil, err
	}
	for _, s := range all {
		if s.Status != http.StatusOK && s.Status != http.StatusServiceUnavailable {
			return nil, errors.Join(fmt.Errorf("%s: got status %d, want 200 or 503", url, s.Status), s.Err)
		}
	}
	for _, text := range res.Notices {
		p.notice(text)
	}
	return all, nil
}

// underExcess sums up the requests planned before end. Goodput counts only those also answered by then.
func underExcess(all []loadtest.Sample, end time.Duration, capacity float64) (figures, error) {
	var served, refused []time.Duration
	var inTime float64
	for _, s := range all {
		switch {
		case s.Planned >= end:
		case s.Status != http.StatusOK:
			refused = append(refused, s.Latency)
		default:
			served = append(served, s.Latency)
			if s.Planned+s.Latency <= end {
				inTime++
			}
		}
	}
	if len(served) == 0 || len(refused) == 0 {
		return nil, fmt.Errorf("at twice %.0f a second, %d requests were served and %d refused: want some of each", capacity, len(served), len(refused))
	}
	return figures{
		refusedShare: 100 * float64(len(refused)) / float64(len(served)+len(refused)),
		refusedP99:   milliseconds(p99(refused)),
		servedP99:    milliseconds(p99(served)),
		goodput:      100 * inTime / end.Seconds() / capacity,
	}, nil
}

func p99(latencies []time.Duration) time.Duration {
	slices.Sort(latencies)
	return latencies[int(math.Ceil(0.99*float64(len(latencies))))-1]
}

// recovery returns the time from end until the first of recoveredFor's worth of requests that all
// succeeded within normal. If there were none such, it returns how long it watched.
func recovery(all []loadtest.Sample, end, normal time.Duration) (took time.Duration, recovered bool) {
	slices.SortFunc(all, func(a, b loadtest.Sample) int { return cmp.Compare(a.Planned, b.Planned) })
	good := 0 // The first of the present run of good requests.
	for i, s := range all {
		if s.Planned < end || s.Status != http.StatusOK || s.Latency > normal {
			good = i + 1
		} else if s.Planned-all[good].Planned >= recoveredFor {
			return all[good].Planned - end, true
		}
	}
	return recoveryWatch, false
}
