package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"
)

// A load is a way to exercise a server.
type load struct {
	name string
	// prepare, if set, readies the load's tools before anything is measured.
	prepare func(context.Context, *bench) error
	// fixture, if set, provides what the server needs in each trial.
	fixture fixture
	// needs names an environment variable without which the load is skipped.
	needs string
	// run loads p for b.duration. Any failed request is an error.
	run func(ctx context.Context, b *bench, p *process) (figures, error)
}

type figures map[metric]float64

// samples holds each reading's figures, one for each round.
type samples map[reading][]float64

// A bench is one run of the comparison.
type bench struct {
	settings
	dir      string // For what is built; removed afterwards.
	progress io.Writer
	planned  []trial
	programs map[string][]string // Each server's command line.
	tools    map[string]string   // The path of each built command of the tools folder.
	versions map[string]string
	notices  []string
}

func (t trial) String() string { return t.server + " " + t.load.name }

// trials lists what the chosen measures need of the chosen servers, each once.
func (s settings) trials() []trial {
	var trials []trial
	for _, m := range s.measures {
		for _, c := range m.comparisons {
			for _, t := range []trial{c.top.trial, c.bottom.trial} {
				chosen := slices.ContainsFunc(s.servers, func(v server) bool { return v.name == t.server })
				if chosen && !slices.Contains(trials, t) {
					trials = append(trials, t)
				}
			}
		}
	}
	return trials
}

// schedule returns the order of a round. Every other one runs backwards, so
// that a machine that drifts favours no server.
func schedule(trials []trial, round int) []trial {
	order := slices.Clone(trials)
	if round%2 == 1 {
		slices.Reverse(order)
	}
	return order
}

// plan lists the trials that can run here, and leaves a notice for each load that cannot.
func (b *bench) plan() {
	for _, t := range b.trials() {
		if t.load.needs == "" || os.Getenv(t.load.needs) != "" {
			b.planned = append(b.planned, t)
		} else if text := fmt.Sprintf("%s was skipped: set %s to run it", t.load.name, t.load.needs); !slices.Contains(b.notices, text) {
			b.notices = append(b.notices, text)
		}
	}
}

// prepare builds the servers that s needs into dir, and checks their answers.
func prepare(ctx context.Context, s settings, dir string, progress io.Writer) (*bench, error) {
	b := &bench{settings: s, dir: dir, progress: progress, programs: map[string][]string{}, tools: map[string]string{}, versions: map[string]string{}}
	b.plan()
	trials := b.planned
	prepared := map[*load]bool{}
	for _, t := range trials {
		if t.load.prepare != nil && !prepared[t.load] {
			prepared[t.load] = true
			if err := t.load.prepare(ctx, b); err != nil {
				return nil, err
			}
		}
	}
	for _, v := range s.servers {
		if !slices.ContainsFunc(trials, func(t trial) bool { return t.server == v.name }) {
			continue
		}
		fmt.Fprintf(progress, "building and checking %s\n", v.name)
		program, err := v.build(ctx, b)
		if err == nil {
			b.programs[v.name] = program
			err = serve(ctx, program, func(p *process) error { return checkAnswers(ctx, p.url, v.answers) })
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", v.name, err)
		}
	}
	return b, nil
}

// serveTrial is serve for t's server, within its load's fixture.
func (b *bench) serveTrial(ctx context.Context, t trial, use func(*process) error) error {
	start := func(env variables) error { return serveWith(ctx, b.programs[t.server], env, use) }
	if t.load.fixture == nil {
		return start(nil)
	}
	return t.load.fixture(ctx, b, start)
}

func (b *bench) runRounds(ctx context.Context) (samples, error) {
	trials := b.planned
	fmt.Fprintf(b.progress, "%d trials, about %v\n", b.rounds*len(trials),
		time.Duration(b.rounds*len(trials))*(warmup+b.duration))
	all := samples{}
	for round := range b.rounds {
		for _, t := range schedule(trials, round) {
			var got figures
			err := b.serveTrial(ctx, t, func(p *process) (err error) {
				p.notice = func(text string) {
					b.notices = append(b.notices, fmt.Sprintf("round %d, %s: %s", round+1, t, text))
				}
				got, err = t.load.run(ctx, b, p)
				return errors.Join(err, ctx.Err())
			})
			if err != nil {
				return nil, fmt.Errorf("round %d, %s: %w", round+1, t, err)
			}
			fmt.Fprintf(b.progress, "round %d/%d  %-46s", round+1, b.rounds, t)
			for _, m := range slices.Sorted(maps.Keys(got)) {
				all[reading{t, m}] = append(all[reading{t, m}], got[m])
				fmt.Fprintf(b.progress, "  %s %s", m, number(got[m]))
			}
			fmt.Fprintln(b.progress)
		}
	}
	return all, nil
}
