package htmlreport

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/oneloop-go/oneloop/loadtest"
)

// Load returns a page with one panel for each result. stalls may be nil. Append
// to its Problems any threshold that the run broke.
func Load(results []*loadtest.Result, stalls []Stall) Page {
	page := Page{Title: "oneloop load", Headline: "No request was sent"}
	results = slices.DeleteFunc(slices.Clone(results), func(res *loadtest.Result) bool { return res == nil })
	if len(results) == 0 {
		return page
	}
	section := Section{Stalls: stalls}
	var sent, failed int64
	for _, res := range results {
		sent, failed = sent+res.Sent, failed+res.Failed
		section.Panels = append(section.Panels, Panel{
			Name: route(res), About: pace(res) + " to " + res.URL, Bad: res.Failed > 0, Main: res,
			Figures: []Figure{{"OK a second", perSecond(res.Throughput())}},
		})
	}
	page.Start, page.Sections = results[0].Start, []Section{section}
	if slices.ContainsFunc(results, func(res *loadtest.Result) bool { return res.Interrupted }) {
		page.Problems = []string{interrupted}
	}

	switch {
	case sent == 0:
	case failed == sent:
		page.Headline = "No request succeeded: " + grouped(sent) + " failed"
	case failed > 0:
		page.Headline = fmt.Sprintf("%s of %s failed", grouped(failed), count(sent, "request"))
	default:
		slowest := slices.MaxFunc(results, func(a, b *loadtest.Result) int { return cmp.Compare(a.Latency.P99, b.Latency.P99) })
		page.Headline = fmt.Sprintf("%s answered 99%% of requests within %s", route(slowest), millis(slowest.Latency.P99))
		page.Summary = count(sent, "request") + " in all, and none failed."
		if len(results) > 1 {
			page.Summary = fmt.Sprintf("That is the highest p99 of %d URLs. %s", len(results), page.Summary)
		}
	}
	return page
}

const interrupted = "The run was interrupted. This page shows what it had measured until then."

func pace(res *loadtest.Result) string {
	if res.Rate > 0 {
		return strconv.FormatFloat(res.Rate, 'f', -1, 64) + " requests a second"
	}
	return "Back-to-back requests from " + count(int64(res.Concurrency), "client")
}
