package htmlreport_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/loadtest"
	"github.com/oneloop-go/oneloop/loadtest/htmlreport"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const ms = time.Millisecond

var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// result makes a run that begins at the given time, with one request in each
// slot of 100 ms. A latency of 0 stands for a quick 500.
func result(path string, at time.Duration, latencies ...time.Duration) *loadtest.Result {
	res := &loadtest.Result{
		Method: "GET", URL: "http://127.0.0.1:8080" + path, Rate: 10, Start: epoch.Add(at),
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
		slot.Latency = between(d, d)
		least, most = min(least, d), max(most, d)
		res.Slots = append(res.Slots, slot)
		res.Sent, res.OK, res.Failed = res.Sent+1, res.OK+slot.OK, res.Failed+slot.Failed
	}
	if res.Sent > 0 {
		res.Latency, res.FirstByte = between(least, most), between(least, most)
	}
	return res
}

func between(least, most time.Duration) loadtest.Latency {
	return loadtest.Latency{Count: 1, Min: least, Mean: least, P50: least, P90: most, P99: most, P999: most, Max: most}
}

func load(results ...*loadtest.Result) htmlreport.Page { return htmlreport.Load(results, nil) }

// frozen is a search of two suspects, of which the second holds the probe for a second.
func frozen() *loadtest.FreezeResult {
	const summary = "GET /report freezes GET /ping for up to 1,000 ms"
	return &loadtest.FreezeResult{
		Verdict: loadtest.VerdictFreeze, Summary: summary, Threshold: 100 * ms, Baseline: result("/ping", 0, ms, ms),
		Findings: []loadtest.Finding{{
			Method: "GET", URL: "http://127.0.0.1:8080/report", Verdict: loadtest.VerdictFreeze, Summary: summary,
			Probe: result("/ping", 1000*ms, ms, 1000*ms, 100*ms, ms, 10*ms, ms), Suspect: result("/report", 1000*ms, 200*ms, 100*ms),
			Calls: []loadtest.Call{{Start: 100 * ms, End: 300 * ms}, {Start: 400 * ms, End: 500 * ms}},
			After: result("/ping", 1600*ms, ms, ms),
		}, {
			Method: "GET", URL: "http://127.0.0.1:8080/slow", Verdict: loadtest.VerdictClear, Summary: "GET /slow holds up nobody",
			Probe: result("/ping", 200*ms, ms, ms, ms, ms, ms, ms), Suspect: result("/slow", 200*ms, 500*ms),
			Calls: []loadtest.Call{{End: 500 * ms}},
			After: result("/ping", 800*ms, ms, ms),
		}},
	}
}

func stall(route string, d time.Duration, line int) htmlreport.Stall {
	s := htmlreport.Stall{Route: route, RequestID: "r1", Began: epoch.Add(1100 * ms), Duration: d, Waited: 12, Ended: true}
	if line > 0 {
		s.Source = &htmlreport.Frame{File: "report.go", Line: line, Function: "main.sum", Text: "for _, row := range rows {"}
		s.Stack = []htmlreport.Frame{{File: "sort.go", Line: 1}, *s.Source, {File: "main.go", Line: 9, Function: "main.report"}}
	}
	return s
}

func render(t *testing.T, page htmlreport.Page) string {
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

func TestWhatAPageSays(t *testing.T) {
	cut := result("/a", 0, ms)
	cut.Interrupted, cut.Notices = true, []string{"the generator fell behind"}
	closed := result("/a", 0, ms, 2000*ms)
	closed.Rate, closed.Concurrency, closed.Latency.P99 = 0, 10, ms
	timedOut := result("/a", 0, ms, 0, 2*ms)
	timedOut.Slots[1].Latency = between(time.Second, time.Second)
	down := &loadtest.FreezeResult{
		Verdict: loadtest.VerdictInconclusive, Summary: "GET /ping is down", Baseline: result("/ping", 0, 0, 0),
		Findings: []loadtest.Finding{{Method: "GET", URL: "http://127.0.0.1:8080/report", Verdict: loadtest.VerdictInconclusive}},
	}
	unended := stall("GET /b", 70*ms, 0)
	unended.Ended = false

	for name, c := range map[string]struct {
		page       htmlreport.Page
		want, lack []string
	}{
		"zero page":    {page: htmlreport.Page{Sections: []htmlreport.Section{{}, {Panels: []htmlreport.Panel{{}}}}}, want: []string{"</html>"}},
		"no results":   {page: load(nil), want: []string{"<h1>No request was sent"}},
		"nothing sent": {page: load(result("/a", 0)), want: []string{"<h1>No request was sent"}, lack: []string{"<polyline", "<dt>p99"}},
		"the slowest URL leads": {
			page: load(result("/a", 0, ms), result("/b", 0, ms, 950*ms)),
			want: []string{"<h1>GET /b answered 99% of requests within 950 ms", "worst 950 ms"}, lack: []string{"✕ 0", "held the loop"},
		},
		"some failed": {
			page: load(result("/a", 0, ms, 0, ms)),
			want: []string{"<h1>1 of 3 requests failed", "By cause: status (1).", "status 500", "500\u00a0(1)", "some failed"},
		},
		"all failed has no latency": {
			page: load(result("/a", 0, 0, 0)),
			want: []string{"<h1>No request succeeded: 2 failed", "Every request failed", "no success to time"}, lack: []string{"0.20 ms", "<polyline"},
		},
		"a p99 that hides a freeze is not the whole headline": {
			page: load(closed), want: []string{"within 1.0 ms, and the slowest in 2,000 ms</h1>", "hardly in the percentiles"},
		},
		"an answer is not called the worst beside a timeout": {page: load(timedOut), lack: []string{"worst "}},
		"interrupted": {page: load(cut), want: []string{"was interrupted", "the generator fell behind"}},
		"freeze":      {page: htmlreport.Freeze(frozen(), nil), want: []string{"<h1>GET /report freezes", "holds up nobody", ">alone<"}},
		"probe down":  {page: htmlreport.Freeze(down, nil), want: []string{"not a pass", "Every request failed"}, lack: []string{"0.20 ms"}},
		"stalls are grouped": {
			page: htmlreport.Freeze(frozen(), []htmlreport.Stall{unended, stall("GET /a", 300*ms, 0), stall("GET /a", 200*ms, 44)}),
			want: []string{"2 times, for up to <b>300 ms", "report.go:44", "range rows", "main.go:9", "no stack for 1 of", "had not let go", "line is unknown"},
			lack: []string{"sort.go"},
		},
		"a stall without a stack is not blamed on one of two lines": {
			page: htmlreport.Freeze(frozen(), []htmlreport.Stall{stall("GET /a", ms, 1), stall("GET /a", ms, 2), stall("GET /a", ms, 0)}),
			want: []string{"report.go:1", "report.go:2", "line is unknown"}, lack: []string{"2 times"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			page := render(t, c.page)
			for _, want := range c.want {
				if !strings.Contains(page, want) {
					t.Errorf("the page lacks %q", want)
				}
			}
			for _, lack := range c.lack {
				if strings.Contains(page, lack) {
					t.Errorf("the page has %q", lack)
				}
			}
		})
	}
}

func TestALongRunMakesASmallPage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	latencies := make([]time.Duration, 2000) // the most slots that a run has
	for i := range latencies {
		latencies[i] = time.Duration(random.IntN(5)) * ms
	}
	res := result("/"+strings.Repeat("x", 1<<20), 0, latencies...)
	res.SlotWidth, res.Elapsed = time.Hour, 2000*time.Hour
	for i := range res.Slots {
		res.Slots[i].Start = time.Duration(i) * time.Hour
	}
	page := load(res)
	section := &page.Sections[0]
	for i := range 20_000 {
		s := stall(fmt.Sprint("GET /", i), time.Second, i)
		s.Began = epoch.Add(time.Duration(random.Int64N(int64(res.Elapsed))))
		section.Stalls = append(section.Stalls, s)
		section.Panels[0].Calls = append(section.Panels[0].Calls, htmlreport.Span{Start: s.Began, Duration: time.Second})
	}
	if text := render(t, page); len(text) > 200_000 || !strings.Contains(text, "19,988 more places") {
		t.Errorf("the page has %d bytes, or does not say what it left out", len(text))
	}
}
