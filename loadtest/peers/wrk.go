package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
)

//go:embed pipeline.lua
var pipelineScript []byte

// A wrk is one run of that program.
type wrk struct {
	url                   string
	body                  string // JSON to POST. Empty means GET.
	connections, pipeline int
	keys                  int // If set, each request has a random number below it at the end of its URL.
}

// flatOut is the load that leaves a server no time to spare.
func flatOut(url, body string) wrk { return wrk{url: url, body: body, connections: 64, pipeline: 16} }

// pipelined measures how many requests for path a server can answer.
func pipelined(path string) *load {
	return &load{name: path, prepare: prepareWrk, run: func(ctx context.Context, b *bench, p *process) (figures, error) {
		return flatOut(p.url+path, "").measure(ctx, b)
	}}
}

func (b *bench) wrkScript() string { return filepath.Join(b.dir, "pipeline.lua") }

func prepareWrk(ctx context.Context, b *bench) error {
	if _, err := exec.LookPath("wrk"); err != nil {
		return fmt.Errorf(`%w: install it with "apt-get install wrk" or "brew install wrk"`, err)
	}
	banner, _ := command(ctx, "wrk", "--version").Output() // It exits 1 even so.
	if words := strings.Fields(string(banner)); len(words) > 1 {
		b.versions["wrk"] = words[1]
	}
	return os.WriteFile(b.wrkScript(), pipelineScript, 0o600)
}

// command leaves half the cores to the server.
func (w wrk) command(ctx context.Context, b *bench, d time.Duration) *exec.Cmd {
	args := []string{
		"--threads", strconv.Itoa(min(max(runtime.NumCPU()/2, 1), 8, w.connections)),
		"--connections", strconv.Itoa(w.connections),
		"--duration", fmt.Sprintf("%ds", d/time.Second),
		"--timeout", fmt.Sprintf("%ds", requestTimeout/time.Second),
		"--script", b.wrkScript(),
		w.url, "--", strconv.Itoa(w.pipeline), strconv.Itoa(w.keys),
	}
	if w.body != "" {
		args = append(args, w.body)
	}
	return command(ctx, "wrk", args...)
}

// measure warms the server up, and takes its rate.
func (w wrk) measure(ctx context.Context, b *bench) (figures, error) {
	_, t, err := w.warmAndRun(ctx, b, b.duration)
	return figures{requestRate: t.rate()}, err
}

// warmAndRun runs w for the warm-up, and again for d.
func (w wrk) warmAndRun(ctx context.Context, b *bench, d time.Duration) (warm, timed totals, err error) {
	if warm, err = generate(w.command(ctx, b, warmup)); err == nil {
		timed, err = generate(w.command(ctx, b, d))
	}
	return warm, timed, err
}

// during runs w for as long as work takes, up to limit.
func (w wrk) during(ctx context.Context, b *bench, limit time.Duration, work func() error) (totals, error) {
	var out bytes.Buffer
	cmd := w.command(ctx, b, limit)
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		return totals{}, err
	}
	// Interrupted, wrk stops and reports as usual.
	if err := errors.Join(work(), cmd.Process.Signal(os.Interrupt), cmd.Wait()); err != nil {
		return totals{}, fmt.Errorf("%w\n%s", err, &out)
	}
	return parseTotals(strings.TrimSpace(out.String()))
}

// totals is the last line that pipeline.lua and tools/generate write. Times are in microseconds.
type totals struct {
	Requests, Microseconds float64
	P50, P99, Max          float64
	Errors                 map[string]int
}

func (t totals) rate() float64 { return t.Requests * 1e6 / t.Microseconds }

// generate runs a load generator to its end. Any failed request is an error.
func generate(cmd *exec.Cmd) (totals, error) {
	out, err := output(cmd)
	if err != nil {
		return totals{}, err
	}
	return parseTotals(out)
}

// parseTotals reads the last line. wrk carries on without pipelining if it
// cannot load a script, so no other line will do.
func parseTotals(out string) (t totals, err error) {
	if err := json.Unmarshal([]byte(out[strings.LastIndexByte(out, '\n')+1:]), &t); err != nil {
		return t, fmt.Errorf("the generator did not end with its totals:\n%s", out)
	}
	maps.DeleteFunc(t.Errors, func(_ string, n int) bool { return n == 0 })
	if len(t.Errors) > 0 {
		return t, fmt.Errorf("the generator saw failed requests: %v", t.Errors)
	}
	if t.Requests == 0 || t.Microseconds == 0 {
		return t, errors.New("the generator got no response")
	}
	return t, nil
}
