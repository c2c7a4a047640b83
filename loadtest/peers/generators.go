package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"sync"
	"time"
)

const (
	topClients   = 64
	probeClients = 4
	probeRate    = 200
)

// A generator is a program that sends load, with its rate or its number of clients.
type generator struct {
	name    string
	prepare func(context.Context, *bench) error
	command func(ctx context.Context, b *bench, url string, d time.Duration) *exec.Cmd
}

func goGenerator(tool, model string, n int) generator {
	return generator{fmt.Sprintf("%s, %s %d", tool, model, n), buildTool("generate"),
		func(ctx context.Context, b *bench, url string, d time.Duration) *exec.Cmd {
			return command(ctx, b.tools["generate"], "-tool", tool, "-"+model, strconv.Itoa(n), "-duration", d.String(), "-url", url)
		}}
}

func wrkGenerator(clients int) generator {
	return generator{fmt.Sprintf("wrk, concurrency %d", clients), prepareWrk,
		func(ctx context.Context, b *bench, url string, d time.Duration) *exec.Cmd {
			return wrk{url: url, connections: clients, pipeline: 1}.command(ctx, b, d)
		}}
}

// topRate has tool send as fast as it can, and charges it for all the CPU time of its process.
func topRate(tool string) *load {
	g := goGenerator(tool, "concurrency", topClients)
	return &load{name: "from " + tool, prepare: g.prepare, run: func(ctx context.Context, b *bench, p *process) (figures, error) {
		cmd := g.command(ctx, b, p.url+"/ping", b.halfDuration())
		t, err := generate(cmd)
		if err != nil {
			return nil, err
		}
		cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		return figures{requestRate: t.rate(), ratePerCPU: t.Requests / cpu.Seconds()}, nil
	}}
}

// sideBySide lists what each generator says of /ping over d, if the server freezes for a while in the middle.
func sideBySide(d, freeze time.Duration) (all []comparison) {
	for _, g := range []generator{
		goGenerator("loadtest", "rate", probeRate),
		goGenerator("vegeta", "rate", probeRate),
		goGenerator("loadtest", "concurrency", probeClients),
		wrkGenerator(probeClients),
	} {
		all = append(all, shown(subject, g.probe(d, freeze), requestRate, latencyP50, latencyP99, latencyMax)...)
	}
	return all
}

func (g generator) probe(d, freeze time.Duration) *load {
	return &load{name: "from " + g.name, prepare: g.prepare, run: func(ctx context.Context, b *bench, p *process) (figures, error) {
		var freezeErr error
		var wg sync.WaitGroup
		if freeze > 0 {
			wg.Go(func() {
				if freezeErr = sleep(ctx, (d-freeze)/2); freezeErr == nil {
					freezeErr = transfer(ctx, http.MethodGet, fmt.Sprintf("%s/blocking/wait?ms=%d", p.url, freeze.Milliseconds()), nil, io.Discard)
				}
			})
		}
		t, err := generate(g.command(ctx, b, p.url+"/ping", d))
		wg.Wait()
		return figures{requestRate: t.rate(), latencyP50: t.P50 / 1000, latencyP99: t.P99 / 1000, latencyMax: t.Max / 1000}, errors.Join(err, freezeErr)
	}}
}
