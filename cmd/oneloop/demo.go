package main

import (
	"bytes"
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
	HTML     string   `name:"html" placeholder:"FILE" help:"Also write a page with charts to FILE."`
}

func (d *demoCommand) Run() error {
	if err := demo.CheckNames(d.Scenario); err != nil {
		return usageError{err}
	}
	if err := d.checkFiles(); err != nil {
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
		Out:       os.Stdout,
		Progress:  os.Stderr,
	})
	if !report.OK {
		err = errors.New(strings.Join(report.Problems, "\n"))
	}
	if d.JSON != "" {
		err = errors.Join(err, writeJSON(d.JSON, report))
	}
	if d.HTML != "" {
		var page bytes.Buffer
		if err := report.Page().Write(&page); err != nil {
			return err
		}
		err = errors.Join(err, os.WriteFile(d.HTML, page.Bytes(), 0o666))
	}
	return err
}

// checkFiles finds a bad path now, not after the run, and keeps what the files hold until then.
func (d *demoCommand) checkFiles() error {
	var earlier os.FileInfo
	for _, out := range []struct{ flag, path string }{{"--json", d.JSON}, {"--html", d.HTML}} {
		if out.path == "" {
			continue
		}
		f, err := os.OpenFile(out.path, os.O_WRONLY|os.O_CREATE, 0o666)
		if err != nil {
			return fmt.Errorf("%s: %w", out.flag, err)
		}
		info, err := f.Stat()
		if err := errors.Join(err, f.Close()); err != nil {
			return fmt.Errorf("%s: %w", out.flag, err)
		}
		if info.Mode().IsRegular() && os.SameFile(info, earlier) {
			return fmt.Errorf("--json and --html both name %s", out.path)
		}
		earlier = info
	}
	return nil
}

func writeJSON(path string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o666)
}
