// Package sample makes up results for the tests of package htmlreport, here and in e2e.
package sample

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loadtest"
	"github.com/oneloop-go/oneloop/loadtest/htmlreport"
)

const ms = time.Millisecond

// Epoch is when every sample begins.
var Epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// Result makes a run that begins at the given time, with one request in each
// slot of 100 ms. A latency of 0 stands for a quick 500.
func Result(path string, at time.Duration, latencies ...time.Duration) *loadtest.Result {
	res := &loadtest.Result{
		Method: "GET", URL: "http://127.0.0.1:8080" + path, Rate: 10, Start: Epoch.Add(at),
		SlotWidth: 100 * ms, Elapsed: time.Duration(len(latencies)) * 100 * ms,
		Statuses: map[int]int64{}, Errors: map[loadtest.Cause]loadtest.Failure{},
	}
	least, most := time.Hour, time.Duration(0)
	for i, d := range latencies {
		slot := loadtest.Slot{Start: time.Duration(i) * res.SlotWidth, Sent: 1}
		if d == 0 {
			d, slot.Failed = ms/5, 1
			res.Statuses[500]++
			res.Errors[loadtest.CauseStatus] = loadtest.Failure{Count: res.Statuses[500], Example: "status 500"}
		} else {
			slot.OK = 1
			res.Statuses[200]++
		}
		slot.Latency = Between(d, d)
		least, most = min(least, d), max(most, d)
		res.Slots = append(res.Slots, slot)
		res.Sent, res.OK, res.Failed = res.Sent+1, res.OK+slot.OK, res.Failed+slot.Failed
	}
	if res.Sent > 0 {
		res.Latency, res.FirstByte = Between(least, most), Between(least, most)
	}
	return res
}

// Between returns a latency whose lower half is least, and whose upper tenth is most.
func Between(least, most time.Duration) loadtest.Latency {
	return loadtest.Latency{Count: 1, Min: least, Mean: least, P50: least, P90: most, P99: most, P999: most, Max: most}
}

// Frozen is a search of two suspects, of which the second holds the probe for a second.
func Frozen() *loadtest.FreezeResult {
	const summary = "GET /report freezes GET /ping for up to 1,000 ms"
	return &loadtest.FreezeResult{
		Verdict: loadtest.VerdictFreeze, Summary: summary, Threshold: 100 * ms, Baseline: Result("/ping", 0, ms, ms),
		Findings: []loadtest.Finding{{
			Method: "GET", URL: "http://127.0.0.1:8080/report", Verdict: loadtest.VerdictFreeze, Summary: summary,
			Probe: Result("/ping", 1000*ms, ms, 1000*ms, 100*ms, ms, 10*ms, ms), Suspect: Result("/report", 1000*ms, 200*ms, 100*ms),
			Calls: []loadtest.Call{{Start: 100 * ms, End: 300 * ms}, {Start: 400 * ms, End: 500 * ms}},
			After: Result("/ping", 1600*ms, ms, ms),
		}, {
			Method: "GET", URL: "http://127.0.0.1:8080/slow", Verdict: loadtest.VerdictClear, Summary: "GET /slow holds up nobody",
			Probe: Result("/ping", 200*ms, ms, ms, ms, ms, ms, ms), Suspect: Result("/slow", 200*ms, 500*ms),
			Calls: []loadtest.Call{{End: 500 * ms}},
			After: Result("/ping", 800*ms, ms, ms),
		}},
	}
}

// Stall returns a stall that has ended. With a line of 0 it has no stack.
func Stall(route string, d time.Duration, line int) htmlreport.Stall {
	s := htmlreport.Stall{Route: route, RequestID: "r1", Began: Epoch.Add(1100 * ms), Duration: d, Waited: 12, Ended: true}
	if line > 0 {
		s.Source = &htmlreport.Frame{File: "report.go", Line: line, Function: "main.sum", Text: "for _, row := range rows {"}
		s.Stack = []htmlreport.Frame{{File: "sort.go", Line: 1}, *s.Source, {File: "main.go", Line: 9, Function: "main.report"}}
	}
	return s
}

// Render returns a page's HTML, and fails the test if a value in it is badly formatted.
func Render(t *testing.T, page htmlreport.Page) string {
	t.Helper()
	var b strings.Builder
	if err := page.Write(&b); err != nil {
		t.Fatal(err)
	}
	if bad := regexp.MustCompile(`NaN|Inf\b|ZgotmplZ|%!`).FindString(b.String()); bad != "" {
		t.Errorf("the page contains %q", bad)
	}
	return b.String()
}
