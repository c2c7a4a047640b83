package main

import (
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

const (
	wrkConnections = 64
	wrkPipeline    = 16
)

//go:embed pipeline.lua
var pipelineScript []byte

// pipelined measures how many requests for path a server can answer.
func pipelined(path string) *load {
	return &load{name: path, prepare: prepareWrk, run: func(ctx context.Context, b *bench, p *process) (figures, error) {
		if _, err := runWrk(ctx, b, p.url+path, warmup); err != nil {
			return nil, err
		}
		rate, err := runWrk(ctx, b, p.url+path, b.duration)
		return figures{requestRate: rate}, err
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

// runWrk returns requests a second. It leaves half the cores to the server.
func runWrk(ctx context.Context, b *bench, url string, d time.Duration) (float64, error) {
	out, err := output(command(ctx, "wrk",
		"--threads", strconv.Itoa(min(max(runtime.NumCPU()/2, 1), 8)),
		"--connections", strconv.Itoa(wrkConnections),
		"--duration", fmt.Sprintf("%ds", d/time.Second),
		"--timeout", fmt.Sprintf("%ds", requestTimeout/time.Second),
		"--script", b.wrkScript(),
		url, "--", strconv.Itoa(wrkPipeline)))
	if err != nil {
		return 0, err
	}
	return parseWrk(out)
}

// parseWrk reads the last line, which pipeline.lua writes. wrk carries on
// without pipelining if it cannot load a script, so no other line will do.
func parseWrk(out string) (float64, error) {
	var totals struct {
		Requests, Microseconds float64
		Errors                 map[string]int
	}
	if err := json.Unmarshal([]byte(out[strings.LastIndexByte(out, '\n')+1:]), &totals); err != nil {
		return 0, fmt.Errorf("wrk did not run its script:\n%s", out)
	}
	maps.DeleteFunc(totals.Errors, func(_ string, n int) bool { return n == 0 })
	if len(totals.Errors) > 0 {
		return 0, fmt.Errorf("wrk saw failed requests: %v", totals.Errors)
	}
	if totals.Requests == 0 || totals.Microseconds == 0 {
		return 0, errors.New("wrk got no response")
	}
	return totals.Requests * 1e6 / totals.Microseconds, nil
}
