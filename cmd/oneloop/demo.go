package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/demo"
	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/load"
)

type demoCommand struct {
	Scenario []string `arg:"" optional:"" help:"Which to run: ${scenarios}. All by default."`
	JSON     string   `name:"json" placeholder:"FILE" help:"Also write every measurement to FILE."`
	HTML     string   `name:"html" placeholder:"FILE" help:"Also write a page with charts to FILE."`
}

func (d *demoCommand) Run() error {
	if err := demo.CheckNames(d.Scenario); err != nil {
		return usageError{err}
	}
	files := load.Files{JSON: d.JSON, HTML: d.HTML}
	if err := files.Check(nil); err != nil {
		return usageError{err}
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
		Out:       files.Text(),
		Progress:  os.Stderr,
	})
	if !report.OK {
		err = errors.New(strings.Join(report.Problems, "\n"))
	}
	data, jsonErr := json.Marshal(report)
	if jsonErr != nil {
		return errors.Join(err, jsonErr)
	}
	return errors.Join(err, files.Save(json.RawMessage(data), report.Page))
}
