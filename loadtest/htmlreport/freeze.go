package htmlreport

import (
	"strings"

	"github.com/oneloop-go/oneloop/loadtest"
)

// Freeze returns a page with the verdict, and one panel for each suspect, worst
// first. stalls may be nil.
func Freeze(result *loadtest.FreezeResult, stalls []Stall) Page {
	page := Page{Title: "oneloop freeze", Headline: result.Summary}
	if result.Interrupted {
		page.Problems = append(page.Problems, interrupted)
	}
	if result.Verdict == loadtest.VerdictInconclusive {
		page.Problems = append(page.Problems, "The search was inconclusive, which is not a pass.")
	}
	if result.Baseline == nil {
		return page
	}
	page.Start = result.Baseline.Start
	page.Summary = "The charts show the latency of " + result.Baseline.Method + " " + result.Baseline.URL +
		" before, during and after the calls to each suspect. A hold-up of " + millis(result.Threshold) + " or more counts as a freeze."

	section := Section{Baseline: result.Baseline, Stalls: stalls}
	measured := false
	for _, f := range result.Findings {
		p := Panel{
			Name: route(&loadtest.Result{Method: f.Method, URL: f.URL}), Bad: f.Verdict != loadtest.VerdictClear,
			Subject: "probe", Main: f.Probe, After: f.After, Heavy: f.Suspect,
			Figures: []Figure{{"verdict", string(f.Verdict)}},
		}
		p.About = strings.TrimPrefix(f.Summary, p.Name+" ")
		if f.Probe != nil {
			measured, p.Before = true, aloneBefore(result, f.Probe)
			for _, call := range f.Calls {
				p.Calls = append(p.Calls, Span{f.Probe.Start.Add(call.Start), call.End - call.Start})
			}
		}
		section.Panels = append(section.Panels, p)
	}
	if !measured {
		section.Baseline = nil
		section.Panels = []Panel{{Name: route(result.Baseline), About: "alone; no suspect was called", Bad: true, Main: result.Baseline}}
	}
	page.Sections = []Section{section}
	return page
}

// aloneBefore returns the last run of the probe alone that came before during.
func aloneBefore(result *loadtest.FreezeResult, during *loadtest.Result) *loadtest.Result {
	last := result.Baseline
	for _, f := range result.Findings {
		if f.After != nil && f.After.Start.After(last.Start) && f.After.Start.Before(during.Start) {
			last = f.After
		}
	}
	return last
}
