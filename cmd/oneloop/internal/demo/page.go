package demo

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oneloop-go/oneloop/internal/display"
	"github.com/oneloop-go/oneloop/loadtest/htmlreport"
)

// To remake docs/images/demo.png, on an idle machine:
//
//	go run ./cmd/oneloop demo crypto --html demo.html
//	chromium --headless --hide-scrollbars --disable-lcd-text --window-size=1440,1120 --screenshot=docs/images/demo.png demo.html
//	pngquant --force --ext .png docs/images/demo.png

// Page lays the report out for a browser.
func (r *Report) Page() htmlreport.Page {
	page := htmlreport.Page{Title: "oneloop demo", Start: r.Start, Headline: r.headline(), Problems: r.Problems}
	page.Summary = fmt.Sprintf("A server with one event loop gets GET /ping %d times a second, while other clients ask it for "+
		"heavy work. The charts show how long the pings waited (%s/%s, %s).", pingRate, r.Machine.OS, r.Machine.Arch, display.Count(r.Machine.Cores, "core"))
	for _, c := range r.Scenarios {
		if i := slices.Index(Names(), c.Name); i >= 0 {
			page.Sections = append(page.Sections, c.section(scenarios[i]))
		}
	}
	if len(r.Scenarios) > 1 {
		page.Overview = r.overview()
	}
	return page
}

func (r *Report) overview() [][]string {
	rows := [][]string{{"Scenario", "Blocking: ping p99", "Non-blocking: ping p99", "Ratio"}}
	for _, c := range r.Scenarios {
		p99 := func(t Trial) string {
			if t.Ping.OK == 0 {
				return "no success"
			}
			return duration(t.Ping.Latency.P99)
		}
		rows = append(rows, []string{c.Name, p99(c.Blocking), p99(c.Nonblocking), c.ratio()})
	}
	return rows
}

// headline quotes the slowest ping of each mode, over every scenario.
func (r *Report) headline() string {
	if !r.OK || len(r.Scenarios) == 0 {
		return "The demo did not succeed"
	}
	var on, off time.Duration
	for _, c := range r.Scenarios {
		on, off = max(on, c.Blocking.Ping.Latency.Max), max(off, c.Nonblocking.Ping.Latency.Max)
	}
	return fmt.Sprintf("Slowest ping: %s with the work on the loop, %s off it", duration(on), duration(off))
}

func (c Comparison) section(sc scenario) htmlreport.Section {
	s := htmlreport.Section{
		Title: sc.name + ": " + sc.about,
		About: fmt.Sprintf("%s calling %s /{mode}%s", display.Count(c.Clients, "client"), sc.method, sc.path),
		Panels: []htmlreport.Panel{
			c.panel(c.Blocking, "Blocking", sc.blocking),
			c.panel(c.Nonblocking, "Non-blocking", sc.nonblocking),
		},
		StallNote: fmt.Sprintf("Stalls above %g ms: %d while blocking, %d while not.",
			c.StallThresholdMS, len(c.Blocking.Stalls), len(c.Nonblocking.Stalls)),
	}
	s.Panels[0].Bad = true
	for _, st := range slices.Concat(c.Blocking.Stalls, c.Nonblocking.Stalls) {
		s.Stalls = append(s.Stalls, st.forPage())
	}
	return s
}

func (c Comparison) panel(t Trial, name, about string) htmlreport.Panel {
	p := htmlreport.Panel{
		Name: name, About: about, Subject: "ping", Before: t.Before, Main: t.Ping, After: t.After, Heavy: t.Heavy,
		Figures: []htmlreport.Figure{{Label: "heavy requests a second", Value: fmt.Sprintf("%.1f", t.Heavy.Throughput())}},
	}
	if figures := c.responseFigures(); figures != nil {
		p.Figures = nil
		for _, f := range figures {
			if f.label == "last byte" {
				continue // the table has it, and a fifth figure would not fit on the line
			}
			p.Figures = append(p.Figures, htmlreport.Figure{Label: f.label, Value: strings.TrimSpace(f.of(t))})
		}
	}
	return p
}

func (s Stall) forPage() htmlreport.Stall {
	stall := htmlreport.Stall{
		Route: s.Route, RequestID: s.RequestID, Began: s.Began, Duration: s.duration(), Waited: s.Waited, Ended: true,
	}
	if s.Source != nil {
		stall.Source = new(s.Source.frame())
		if s.Caller != nil {
			stall.Stack = []htmlreport.Frame{*stall.Source, s.Caller.frame()}
		}
	}
	return stall
}

func (l Line) frame() htmlreport.Frame {
	if i := strings.LastIndexByte(l.At, ':'); i >= 0 {
		if n, err := strconv.Atoi(l.At[i+1:]); err == nil {
			return htmlreport.Frame{File: l.At[:i], Line: n, Text: l.Code}
		}
	}
	return htmlreport.Frame{File: l.At, Text: l.Code}
}
