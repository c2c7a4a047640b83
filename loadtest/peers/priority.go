package main

import (
	"context"
	"errors"
	"time"

	"github.com/oneloop-go/oneloop/loadtest"
)

const hashPath = "/nonblocking/crypto"

// hashWhileSaturated keeps wrk going until the last hash is done, so that none has the cores to itself.
var hashWhileSaturated = &load{name: "beside wrk", prepare: prepareWrk, run: func(ctx context.Context, b *bench, p *process) (figures, error) {
	var hashes *loadtest.Result
	pings, err := flatOut(p.url+"/ping", "").during(ctx, b, b.duration+2*requestTimeout, func() (err error) {
		hashes, err = send(ctx, loadtest.Options{URL: p.url + hashPath, Concurrency: heavyClients, Duration: b.halfDuration()})
		return err
	})
	if err != nil {
		return nil, err
	}
	return figures{hashRate: hashes.Throughput(), requestRate: pings.rate()}, nil
}}

// hashBesideNeighbour is pingWhileHashing, while another process wants every core too.
var hashBesideNeighbour = &load{name: "beside a busy process", prepare: buildTool("spin"), run: func(ctx context.Context, b *bench, p *process) (figures, error) {
	neighbour := command(ctx, b.tools["spin"], "-duration", (b.duration + 2*requestTimeout).String())
	if err := neighbour.Start(); err != nil {
		return nil, err
	}
	pings, hashes, err := pingBeside(ctx, p, b.halfDuration(), loadtest.Options{URL: p.url + hashPath, Concurrency: heavyClients})
	_ = neighbour.Process.Kill() // It may be gone already.
	_ = neighbour.Wait()         // ProcessState has the outcome.
	if neighbour.ProcessState.Exited() {
		err = errors.Join(err, errors.New("the busy process ended early"))
	}
	if err != nil {
		return nil, err
	}
	return figures{pingP99: milliseconds(pings.Latency.P99), hashRate: hashes.Throughput()}, nil
}}

// halfDuration is the length of the shorter trials, in whole seconds.
func (s settings) halfDuration() time.Duration { return (s.duration / 2).Round(time.Second) }

func (s settings) fullDuration() time.Duration { return s.duration }
