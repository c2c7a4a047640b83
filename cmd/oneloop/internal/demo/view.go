package demo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/oneloop-go/oneloop/internal/display"
	"github.com/oneloop-go/oneloop/loadtest"
)

// A comparison is laid out as a margin of labels and two panels with a gap.
const margin, gap = 14, 3

func (s *screen) panel() int { return (s.width - 1 - margin - gap) / 2 }

func (s *screen) intro(m Machine) {
	s.line()
	s.line("  ", s.paint(bold, "oneloop demo: one blocking handler freezes every other request"))
	s.line()
	s.paragraph(fmt.Sprintf("A server with one event loop gets GET /ping %d times a second. Meanwhile other "+
		"clients ask it for heavy work, which it does first on the loop, then off it. "+
		"The bars show how long the pings had to wait.", pingRate))
	s.line()
	s.paragraph(fmt.Sprintf("Every figure is measured now, on this machine (%s/%s, %s).", m.OS, m.Arch, display.Count(m.Cores, "core")))
}

func (s *screen) rule(title string) {
	title = "━━ " + title + " "
	s.line()
	s.line(s.paint(bold, title+strings.Repeat("━", max(s.width-1-utf8.RuneCountInString(title), 0))))
	s.line()
}

func (s *screen) heading(sc scenario, n, of int) {
	s.rule(fmt.Sprintf("%d/%d  %s: %s", n, of, sc.name, sc.about))
}

// row prints a label and a text for each mode.
func (s *screen) row(label, left, right string) {
	s.line(padRight("  "+label, margin), s.paint(red, padRight(left, s.panel()+gap)), s.paint(green, right))
}

func (s *screen) comparison(sc scenario, c Comparison) {
	verb := "keep"
	if c.Clients == 1 {
		verb = "keeps"
	}
	s.paragraph(fmt.Sprintf("%s %s calling %s /{mode}%s", display.Count(c.Clients, "client"), verb, sc.method, sc.path))
	s.line()
	s.row("", "BLOCKING", "NON-BLOCKING")
	s.row("ping time", sc.blocking, sc.nonblocking)
	s.chart(c)
	s.line()

	for _, f := range slices.Concat(figures, c.responseFigures()) {
		s.row(f.label, f.of(c.Blocking), f.of(c.Nonblocking))
	}
	s.line()
	s.stallReport(c)
	s.notices("blocking", c.Blocking)
	s.notices("non-blocking", c.Nonblocking)
}

func (s *screen) notices(mode string, t Trial) {
	for _, notice := range slices.Concat(t.Ping.Notices, t.Heavy.Notices) {
		s.line()
		s.paragraph("Note on the " + mode + " run: " + notice + ".")
	}
}

// A figure is one measurement of a trial, as text.
type figure struct {
	label string
	of    func(Trial) string
}

var figures = []figure{
	{"ping p50", func(t Trial) string { return padLeft(pingTime(t, t.Ping.Latency.P50), 8) }},
	{"ping p99", func(t Trial) string { return padLeft(pingTime(t, t.Ping.Latency.P99), 8) }},
	{"worst ping", func(t Trial) string { return padLeft(pingTime(t, t.Ping.Latency.Max), 8) }},
	{"pings done", func(t Trial) string { return done(t.Ping, "") }},
	{"heavy done", func(t Trial) string { return done(t.Heavy, fmt.Sprintf(" (%.1f a second)", t.Heavy.Throughput())) }},
	{"loop stalls", func(t Trial) string {
		text := padLeft(display.Int(int64(len(t.Stalls))), 5)
		if len(t.Stalls) > 0 {
			text += " (longest " + formatMillis(slices.MaxFunc(t.Stalls, byDuration).DurationMS) + ")"
		}
		return text
	}},
}

// responseFigures returns those that matter only where the response is the heavy part.
func (c Comparison) responseFigures() []figure {
	if c.Blocking.PeakMemory == 0 {
		return nil
	}
	return []figure{
		{"first byte", func(t Trial) string { return padLeft(timeOf(t.Heavy.FirstByte, t.Heavy.FirstByte.P50), 8) }},
		{"last byte", func(t Trial) string { return padLeft(timeOf(t.Heavy.Latency, t.Heavy.Latency.P50), 8) }},
		{"peak memory", func(t Trial) string { return padLeft(display.Int((t.PeakMemory+1<<19)>>20)+" MiB", 8) }},
	}
}

func pingTime(t Trial, d time.Duration) string { return timeOf(t.Ping.Latency, d) }

// timeOf writes d, which is one of the durations in l.
func timeOf(l loadtest.Latency, d time.Duration) string {
	if l.Count == 0 {
		return "-"
	}
	return duration(d)
}

func done(res *loadtest.Result, remark string) string {
	if res.Failed > 0 {
		remark = ", " + display.Int(res.Failed) + " FAILED"
	}
	return padLeft(display.Int(res.OK), 5) + remark
}

func byDuration(a, b Stall) int { return cmp.Compare(a.DurationMS, b.DurationMS) }

// chart draws both timelines on the same two scales.
func (s *screen) chart(c Comparison) {
	span := max(c.Blocking.length(), c.Nonblocking.length())
	left, right := newTimeline(c.Blocking, span, s.panel()), newTimeline(c.Nonblocking, span, s.panel())
	top := scaleTop(max(left.worst(), right.worst()))
	space := strings.Repeat(" ", gap-1)

	for row := chartRows - 1; row >= 0; row-- {
		label, edge := "", "│"
		if (row+1)%(chartRows/2) == 0 {
			label, edge = duration(top*time.Duration(row+1)/chartRows), "┤"
		}
		s.line(padLeft(label+" "+edge, margin), s.paint(red, left.bars(row, top)),
			space, edge, s.paint(green, right.bars(row, top)))
	}
	s.line(padLeft("0 └", margin), left.axis(), space, "└", right.axis())

	const legend = "══ heavy load"
	end := fmt.Sprintf("%.1f s", span.Seconds())
	indent := (s.panel() - utf8.RuneCountInString(legend)) / 2
	times := padRight(padRight("0 s", indent)+legend, s.panel()-len(end)) + end
	s.line(padRight("", margin), padRight(times, s.panel()+gap), times)
}

// stallReport quotes the longest stall for which the server named a line.
func (s *screen) stallReport(c Comparison) {
	threshold := fmt.Sprintf("%g ms", c.StallThresholdMS)
	stalls := c.Blocking.Stalls
	if len(stalls) == 0 {
		s.paragraph("The server reported no stall above " + threshold + " while blocking.")
		return
	}
	if named := slices.DeleteFunc(slices.Clone(stalls), func(st Stall) bool { return st.Source == nil }); len(named) > 0 {
		stalls = named
	}
	st := slices.MaxFunc(stalls, byDuration)

	s.line("  ", s.paint(bold, "The server's own report"), " (stall threshold ", threshold, ")")
	s.paragraph(fmt.Sprintf("%s held the loop for %s while %s waited",
		display.Printable(st.Route), formatMillis(st.DurationMS), display.Count(st.Waited, "task")))
	s.sourceLine("at  ", st.Source)
	s.sourceLine("from", st.Caller)
}

func (s *screen) sourceLine(word string, l *Line) {
	if l == nil {
		return
	}
	s.line("    ", word, " ", s.paint(cyan, display.Printable(l.At)))
	if l.Code != "" {
		s.line("         > ", s.paint(bold, l.Code))
	}
}

// summary prints the final table.
func (s *screen) summary(r *Report) {
	if len(r.Scenarios) == 0 {
		return
	}
	s.rule("Summary")
	const name, cell, ratio = 11, 13, 8
	pair := func(left, right string) string {
		return s.paint(red, padLeft(left, cell-2)) + s.paint(green, padLeft(right, cell+1))
	}
	modes := pair("blocking", "non-blocking")
	s.line(padRight("", name+3), padRight("ping p99", 2*cell-1+ratio+1), "heavy requests a second")
	s.line(padRight("  scenario", name), modes, padLeft("ratio", ratio), " ", modes)
	s.line("  ", strings.Repeat("─", name+4*cell+ratio-3))
	for _, c := range r.Scenarios {
		b, n := c.Blocking, c.Nonblocking
		s.line(padRight("  "+c.Name, name),
			pair(pingTime(b, b.Ping.Latency.P99), pingTime(n, n.Ping.Latency.P99)),
			s.paint(bold, padLeft(c.ratio(), ratio)), " ",
			pair(fmt.Sprintf("%.1f", b.Heavy.Throughput()), fmt.Sprintf("%.1f", n.Heavy.Throughput())))
	}
	s.line()
	for _, c := range r.Scenarios {
		figures := c.responseFigures()
		if figures == nil {
			continue
		}
		const label = name + 3
		s.line(padRight("  "+c.Name, label), modes)
		s.line("  ", strings.Repeat("─", label+2*cell-3))
		for _, f := range figures {
			s.line(padRight("  "+f.label, label), pair(f.of(c.Blocking), f.of(c.Nonblocking)))
		}
		s.line()
	}
	if r.OK {
		s.paragraph(fmt.Sprintf("Both modes gave the same answers, and all %s requests succeeded. The demo took %.0f s.",
			display.Int(r.requests()), time.Since(r.Start).Seconds()))
		s.line()
	}
}

// ratio says how many times longer the ping p99 was while blocking.
func (c Comparison) ratio() string {
	if len(c.problems()) > 0 {
		return "FAILED"
	}
	ratio := float64(c.Blocking.Ping.Latency.P99) / float64(max(c.Nonblocking.Ping.Latency.P99, 1))
	if ratio < 10 {
		return fmt.Sprintf("%.1fx", ratio)
	}
	return display.Int(int64(ratio)) + "x"
}

func (r *Report) requests() (n int64) {
	for _, c := range r.Scenarios {
		for _, t := range []Trial{c.Blocking, c.Nonblocking} {
			n += t.Before.Sent + t.Ping.Sent + t.After.Sent + t.Heavy.Sent
		}
	}
	return n
}
