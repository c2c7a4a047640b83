package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/load"
	"github.com/oneloop-go/oneloop/loadtest"
	"github.com/oneloop-go/oneloop/loadtest/htmlreport"
)

type freezeCommand struct {
	Probe       string   `required:"" placeholder:"URL" help:"A cheap route that should always answer at once."`
	ProbeHeader []string `sep:"none" placeholder:"'NAME: VALUE'" help:"A header for the probe. May be repeated."`

	Suspect []string `required:"" sep:"none" placeholder:"URL" help:"A route that may freeze the server: a URL, or a path on the probe's server. Repeat it to rank several."`
	Method  []string `short:"X" name:"request" sep:"none" placeholder:"METHOD" help:"The method of the suspect before it. GET by default, or POST with -d."`
	Header  []string `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"A header for the suspect before it. Before any suspect: for all of them."`
	Data    []string `short:"d" sep:"none" placeholder:"TEXT|@FILE|@-" help:"The body of the suspect before it, as in \"oneloop load\"."`

	Threshold time.Duration `default:"50ms" help:"The shortest hold-up that counts as a freeze."`
	Duration  time.Duration `default:"6s" help:"How long each suspect is called. Unclear evidence adds up to nine more such rounds."`
	Timeout   time.Duration `default:"8s" help:"How long a request may take, to its last byte."`

	Shared sharedFlags `embed:""`
}

func (f *freezeCommand) Run(parsed *kong.Context) error {
	opts, err := f.options(parsed)
	if err != nil {
		return usageError{err}
	}
	ctx, stop := onInterrupt()
	defer stop()

	progress := load.NewProgress(os.Stderr)
	opts.Progress = progress.Step
	res, err := loadtest.FindFreeze(ctx, opts)
	progress.Close()
	if err != nil {
		return err
	}
	files := f.Shared.files()
	err = files.Save(res, func() htmlreport.Page {
		return htmlreport.Freeze(res, htmlreport.FetchStalls(context.Background(), probedServer(opts), res.Baseline.Start))
	})
	load.PrintFreeze(files.Text(), res)
	switch res.Verdict {
	case loadtest.VerdictFreeze:
		return errors.Join(err, errors.New("found a freeze"))
	case loadtest.VerdictInconclusive:
		return errors.Join(err, errors.New("could not rule out a freeze"))
	}
	return err
}

// probedServer says how to reach the probe's server. A probe often needs no
// token, so the headers of the suspects on that server fill in for the probe's.
func probedServer(opts loadtest.FreezeOptions) loadtest.Options {
	origin := func(raw string) string {
		u, _ := url.Parse(raw) // it has been validated
		return u.Scheme + "://" + u.Host
	}
	header := http.Header{}
	for _, suspect := range slices.Backward(opts.Suspects) {
		if origin(suspect.URL) == origin(opts.Probe.URL) && suspect.Header.Get("Host") == opts.Probe.Header.Get("Host") {
			maps.Copy(header, suspect.Header)
		}
	}
	maps.Copy(header, opts.Probe.Header)
	return loadtest.Options{URL: opts.Probe.URL, Header: header, TLS: opts.TLS}
}

// options finds every mistake that can be found without sending a request.
func (f *freezeCommand) options(parsed *kong.Context) (opts loadtest.FreezeOptions, err error) {
	opts = loadtest.FreezeOptions{Threshold: f.Threshold, Duration: f.Duration, Timeout: f.Timeout}
	suspects, err := f.suspects(parsed)
	if err := errors.Join(err,
		aboveZero("--threshold", &f.Threshold), aboveZero("--duration", &f.Duration), aboveZero("--timeout", &f.Timeout),
	); err != nil {
		return opts, err
	}

	reader := load.Reader{Stdin: os.Stdin}
	var urls []string
	read := func(flag string, c load.Curl) (loadtest.Request, error) {
		req, err := reader.Request(c)
		if err == nil {
			err = errors.Unwrap(loadtest.Options{URL: req.URL, Method: req.Method, Header: req.Header, Rate: 1}.Validate())
		}
		if err != nil {
			return req, fmt.Errorf("%s: %w", flag, err)
		}
		urls = append(urls, req.URL)
		return req, nil
	}
	if opts.Probe, err = read("--probe", load.Curl{URL: f.Probe, Headers: f.ProbeHeader}); err != nil {
		return opts, err
	}
	reader.Base = opts.Probe.URL
	for i, c := range suspects {
		req, err := read(fmt.Sprint("suspect ", i+1), c)
		if err != nil {
			return opts, err
		}
		opts.Suspects = append(opts.Suspects, req)
	}
	if opts.TLS, err = reader.TLS(f.Shared.Insecure, f.Shared.CACert); err != nil {
		return opts, err
	}
	if err := opts.Validate(); err != nil {
		return opts, errors.New(strings.TrimPrefix(err.Error(), "loadtest: "))
	}
	return opts, errors.Join(f.Shared.files().Check(reader.Files), load.CheckHosts(net.DefaultResolver.LookupHost, urls...))
}

// suspects gives each -X, -H and -d to the suspect before it, which takes the
// order of the flags.
func (f *freezeCommand) suspects(parsed *kong.Context) ([]load.Curl, error) {
	list := make([]load.Curl, len(f.Suspect))
	seen := map[string]int{}
	for _, step := range parsed.Path {
		if step.Flag == nil {
			continue
		}
		name, current := step.Flag.Name, seen["suspect"]-1
		i := seen[name]
		seen[name]++
		c := &list[max(current, 0)]
		switch {
		case name == "suspect":
			list[i].URL = f.Suspect[i]
		case name == "header" && current < 0:
			for j := range list {
				list[j].Headers = append(list[j].Headers, f.Header[i])
			}
		case name == "header":
			c.Headers = append(c.Headers, f.Header[i])
		case (name == "request" || name == "data") && current < 0 && len(list) > 1:
			return nil, errors.New("with several suspects, put -X and -d after the --suspect that they belong to")
		case name == "request":
			c.Method = f.Method[i]
		case name == "data":
			c.Data = append(c.Data, f.Data[i])
		}
	}
	return list, nil
}
