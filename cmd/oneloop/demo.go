package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/oneloop-go/oneloop/internal/demo"
)

type demoCommand struct {
	Scenario []string `arg:"" optional:"" help:"Which to run: ${scenarios}. All by default."`
	JSON     string   `name:"json" placeholder:"FILE" help:"Also write every measurement to FILE."`
}

func (d *demoCommand) Run() error {
	if err := demo.CheckNames(d.Scenario); err != nil {
		return usageError{err}
	}
	if d.JSON != "" {
		// Find a bad path now, not after the run, and keep what the file holds until then.
		f, err := os.OpenFile(d.JSON, os.O_WRONLY|os.O_CREATE, 0o666)
		if err != nil {
			return usageError{fmt.Errorf("--json: %w", err)}
		}
		defer f.Close()
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	report := demo.Run(ctx, demo.Options{
		Server:    []string{self, "serve", "--exit-with-stdin"},
		Scenarios: d.Scenario,
		Out:       os.Stdout,
		Progress:  os.Stderr,
	})
	if !report.OK {
		err = errors.New(strings.Join(report.Problems, "\n"))
	}
	if d.JSON != "" {
		err = errors.Join(err, writeJSON(d.JSON, report))
	}
	return err
}

func writeJSON(path string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o666)
}
