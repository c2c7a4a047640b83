package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/load"
	"github.com/oneloop-go/oneloop/loadtest"
	"github.com/oneloop-go/oneloop/loadtest/htmlreport"
)

type loadCommand struct {
	URLs []string `arg:"" name:"url" sep:"none" help:"Where to send requests. Each URL gets the whole rate or concurrency."`

	Rate        *float64      `short:"r" xor:"model" placeholder:"N" help:"Requests a second, evenly spaced, however slowly they are answered. 100 by default."`
	Concurrency *int          `short:"c" xor:"model" placeholder:"N" help:"In place of a rate: clients that each send one request after another."`
	Duration    time.Duration `default:"10s" help:"How long new requests start."`
	Timeout     time.Duration `default:"10s" help:"How long a request may take, to its last byte."`
	Warmup      time.Duration `placeholder:"2s" help:"Send the same load for this long first, unrecorded."`

	Method string   `short:"X" name:"request" placeholder:"METHOD" help:"The method. GET by default, or POST with -d."`
	Header []string `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"A header. May be repeated."`
	Data   []string `short:"d" sep:"none" placeholder:"TEXT|@FILE|@-" help:"The body, byte for byte, newlines included. As in curl, its Content-Type is application/x-www-form-urlencoded unless -H sets one."`

	MaxP99    *time.Duration  `name:"max-p99" placeholder:"200ms" help:"Exit with 1 if any URL's p99 is above this, or if more requests fail than --max-errors allows (none by default)."`
	MaxErrors load.ErrorLimit `placeholder:"N|N%" help:"Exit with 1 if more than N requests fail, or more than N% of any URL's."`

	Shared sharedFlags `embed:""`
}

// sharedFlags are those of both load and freeze.
type sharedFlags struct {
	Insecure bool   `short:"k" help:"Accept any TLS certificate."`
	CACert   string `name:"cacert" placeholder:"FILE" help:"Trust the certificates in this PEM file, in place of the system's."`
	JSON     string `name:"json" placeholder:"FILE" help:"Also write every measurement to FILE, or to standard output for -."`
	HTML     string `name:"html" placeholder:"FILE" help:"Also write a page with charts to FILE."`
}

func (s sharedFlags) files() load.Files { return load.Files{JSON: s.JSON, HTML: s.HTML} }

const (
	defaultRate = 100

	// interruptGrace lets the requests in flight at Ctrl-C end as what they are.
	interruptGrace = 500 * time.Millisecond
)

func (l *loadCommand) Run() error {
	opts, urls, err := l.options()
	if err != nil {
		return usageError{err}
	}
	interrupt, stop := onInterrupt()
	defer stop()
	ctx, abandon := context.WithCancel(context.Background())
	defer abandon()
	context.AfterFunc(interrupt, func() { time.AfterFunc(interruptGrace, abandon) })

	progress := load.NewProgress(os.Stderr)
	progress.Step(plan(opts))
	opts.Stop, opts.Observe = interrupt.Done(), progress.Observe
	report, err := loadtest.RunAll(ctx, opts, urls...)
	progress.Close()
	if err != nil {
		return err
	}
	for _, r := range append(report.Results, report.Total) {
		r.Interrupted = interrupt.Err() != nil
	}

	limits := load.Limits{Errors: l.MaxErrors}
	if l.MaxP99 != nil {
		limits.P99 = *l.MaxP99
	}
	broken := limits.Check(report)
	// Saving comes first, since printing into a closed pipe ends the process.
	files := l.Shared.files()
	err = files.Save(report, func() htmlreport.Page {
		opts.URL = urls[0]
		page := htmlreport.Load(report.Results, htmlreport.FetchStalls(context.Background(), opts, report.Total.Start))
		if broken != nil {
			page.Problems = append(page.Problems, strings.Split(broken.Error(), "\n")...)
		}
		return page
	})
	load.PrintLoad(files.Text(), report)
	return errors.Join(broken, err)
}

// options finds every mistake that can be found without sending a request.
func (l *loadCommand) options() (opts loadtest.Options, urls []string, err error) {
	opts = loadtest.Options{Rate: defaultRate, Duration: l.Duration, Timeout: l.Timeout, Warmup: l.Warmup}
	if l.Rate != nil {
		opts.Rate = *l.Rate
	} else if l.Concurrency != nil {
		opts.Rate, opts.Concurrency = 0, *l.Concurrency
	}
	if err := errors.Join(
		aboveZero("--rate", l.Rate), aboveZero("--concurrency", l.Concurrency), aboveZero("--max-p99", l.MaxP99),
		aboveZero("--duration", &l.Duration), aboveZero("--timeout", &l.Timeout),
	); err != nil {
		return opts, nil, err
	}

	reader := load.Reader{Stdin: os.Stdin}
	for _, raw := range l.URLs {
		url, err := reader.URL(raw)
		if err != nil {
			return opts, nil, err
		}
		urls = append(urls, url)
	}
	req, err := reader.Request(load.Curl{URL: urls[0], Method: l.Method, Headers: l.Header, Data: l.Data})
	if err != nil {
		return opts, nil, err
	}
	opts.Method, opts.Header, opts.Body = req.Method, req.Header, req.Body
	if opts.TLS, err = reader.TLS(l.Shared.Insecure, l.Shared.CACert); err != nil {
		return opts, nil, err
	}
	for _, opts.URL = range urls {
		if err := opts.Validate(); err != nil {
			return opts, nil, errors.Unwrap(err)
		}
	}
	return opts, urls, errors.Join(l.Shared.files().Check(reader.Files), load.CheckHosts(net.DefaultResolver.LookupHost, urls...))
}

// aboveZero refuses the zero that package loadtest would take for its default.
func aboveZero[T int | float64 | time.Duration](flag string, value *T) error {
	if value == nil || *value > 0 {
		return nil
	}
	return fmt.Errorf("%s must be above zero, not %v", flag, *value)
}

func plan(opts loadtest.Options) string {
	text := fmt.Sprintf("sending %v a second for %v", opts.Rate, opts.Duration)
	if opts.Rate == 0 {
		text = fmt.Sprintf("sending %d at a time for %v", opts.Concurrency, opts.Duration)
	}
	if opts.Warmup > 0 {
		text += fmt.Sprintf(", after a warm-up of %v", opts.Warmup)
	}
	return text
}

// onInterrupt returns a context that Ctrl-C ends. A second Ctrl-C ends the process.
func onInterrupt() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// Some parents, such as timeout, deliver one signal twice.
	context.AfterFunc(ctx, func() { time.AfterFunc(2*interruptGrace, stop) })
	return ctx, stop
}
