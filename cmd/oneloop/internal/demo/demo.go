// Package demo shows one blocking handler freezing a whole server, and the same
// work done without the freeze.
//
// For each scenario it starts the demo server as a child process, and pings it at
// a fixed rate while other clients make heavy requests: first to the blocking
// route, then to the non-blocking one. Nothing here runs on a loop.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"
)

// Options describes a run of the demo.
type Options struct {
	// Server is the command line of the demo server, which must exit when its
	// standard input closes.
	Server []string
	// Scenarios names those to run. Empty means all.
	Scenarios []string
	// Load is how long heavy requests keep starting in each mode. Zero means 1.5 s.
	Load time.Duration

	Out      *os.File // Receives the results.
	Progress *os.File // Receives a live line if it is a terminal, else a line for each step.
}

// Run runs the demo, printing each scenario as it ends, and leaves no process
// behind. The Report holds whatever was measured, also after a failure or when
// ctx is cancelled; it is the caller's job to print its Problems.
//
// Each scenario gets a fresh server on a free loopback port, which ignores the user's ONELOOP_
// variables and exits when the demo does, even if that is killed. Run checks that both modes give
// the same answer, and times one blocking request to choose the number of clients. If that takes
// under 100 ms, it restarts the server with a third of that time as its stall threshold. For each
// mode, the pings run alone for a fifth of Load, then beside the heavy requests, then alone again.
//
// The scenario "rows" has one client, and a server for each mode, so that one mode's peak memory
// cannot hide the other's. Its answers are compared by size and SHA-256, and are not kept.
func Run(ctx context.Context, opts Options) *Report {
	report := &Report{
		Version:   FormatVersion,
		Problems:  []string{},
		Start:     time.Now(),
		Machine:   Machine{OS: runtime.GOOS, Arch: runtime.GOARCH, Cores: runtime.NumCPU(), Go: runtime.Version()},
		Scenarios: []Comparison{},
	}
	out := newScreen(opts.Out)
	if err := runAll(ctx, opts, out, report); err != nil {
		report.Problems = append(report.Problems, err.Error())
	}
	report.OK = len(report.Problems) == 0
	out.summary(report)
	return report
}

func runAll(ctx context.Context, opts Options, out *screen, report *Report) error {
	chosen, err := choose(opts.Scenarios)
	if err != nil {
		return err
	}
	r := &runner{argv: opts.Server, load: cmp.Or(opts.Load, 1500*time.Millisecond), progress: newProgress(opts.Progress)}
	out.intro(report.Machine)
	for i, s := range chosen {
		out.heading(s, i+1, len(chosen))
		c, err := r.compare(ctx, s)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		out.comparison(s, c)
		report.Scenarios = append(report.Scenarios, c)
		report.Problems = append(report.Problems, c.problems()...)
	}
	return nil
}
