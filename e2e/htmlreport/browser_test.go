package htmlreport_test

import (
	"flag"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/e2e/internal/browsertest"
	"github.com/oneloop-go/oneloop/loadtest"
	"github.com/oneloop-go/oneloop/loadtest/htmlreport"
	"github.com/oneloop-go/oneloop/loadtest/htmlreport/testdata/sample"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const ms = time.Millisecond

// show opens page from a file, and checks what must hold for every page.
// "go test -artifacts" keeps the file and a screenshot.
func show(t *testing.T, b *browsertest.Browser, page htmlreport.Page) {
	t.Helper()
	save := func(name string, data []byte) string {
		path := filepath.Join(t.ArtifactDir(), name)
		if err := os.WriteFile(path, data, 0o666); err != nil {
			t.Fatal(err)
		}
		return path
	}
	file := url.URL{Scheme: "file", Path: filepath.ToSlash(save("page.html", []byte(sample.Render(t, page))))}
	b.Open(t, file.String())
	for _, width := range []int64{400, 1440} {
		b.Resize(t, width, 900)
		if browsertest.Eval[bool](t, b, `document.documentElement.scrollWidth > innerWidth`) {
			t.Errorf("the page is wider than a window of %d pixels", width)
		}
	}
	if flag.Lookup("test.artifacts").Value.String() == "true" {
		save("page.png", b.Screenshot(t))
	}

	if faults := browsertest.Eval[[]string](t, b, `[...document.querySelectorAll(".chart")].flatMap(chart => {
		const frame = chart.viewBox.baseVal
		return [...chart.querySelectorAll("text")].filter(text => {
			const box = text.getBBox()
			return box.x < 0 || box.x + box.width > frame.width
		}).map(text => text.textContent)
	})`); len(faults) > 0 {
		t.Errorf("labels are cut off: %q", faults)
	}
	if n := browsertest.Eval[int](t, b, `performance.getEntriesByType("resource").length + document.scripts.length`); n != 0 {
		t.Errorf("the page has %d scripts and resources", n)
	}
	if errors := b.Errors(t); len(errors) > 0 {
		t.Errorf("console errors: %q", errors)
	}
}

// A rect is where an element is in the window.
type rect struct {
	Left   float64 `json:"left"`
	Right  float64 `json:"right"`
	Top    float64 `json:"top"`
	Bottom float64 `json:"bottom"`
}

func rects(t *testing.T, b *browsertest.Browser, selector string) []rect {
	t.Helper()
	return browsertest.Eval[[]rect](t, b, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.getBoundingClientRect().toJSON())`, selector))
}

func TestInABrowser(t *testing.T) {
	b := browsertest.Start(t)

	t.Run("a freeze is drawn where and as high as it was", func(t *testing.T) {
		show(t, b, htmlreport.Freeze(sample.Frozen(), []htmlreport.Stall{sample.Stall("GET /report", 200*ms, 44)}))
		near := func(what string, got, want float64) {
			if math.Abs(got-want) > 3 {
				t.Errorf("%s is at %.1f, want %.1f", what, got, want)
			}
		}
		grid := rects(t, b, ".panel.bad .timeline > .grid") // 0.1 ms to 1 s
		traces, bands, stalls := rects(t, b, ".timeline .slowest"), rects(t, b, ".panel.bad .band"), rects(t, b, ".timeline .stall")
		if len(grid) != 5 || len(traces) != 2 || len(bands) != 2 || len(stalls) != 1 {
			t.Fatalf("%d grid lines, %d traces, %d bands and %d stalls", len(grid), len(traces), len(bands), len(stalls))
		}
		near("the peak of 1 s", traces[0].Top, grid[4].Top)
		near("1 ms in the other panel", traces[1].Top, grid[1].Top)
		near("10 ms", grid[2].Top, (grid[0].Top+grid[4].Top)/2)
		if traces[1].Left < traces[0].Right {
			t.Error("the panels are not side by side")
		}
		second := grid[0].Right - grid[0].Left
		near("the first call's start", bands[0].Left, grid[0].Left+0.3*second)
		near("its end", bands[0].Right, grid[0].Left+0.5*second)
		near("the stall", stalls[0].Left, bands[0].Left)

		if n := browsertest.Eval[int](t, b, `new Set([...document.querySelectorAll("polyline")].map(e => getComputedStyle(e).strokeDasharray)).size`); n != 3 {
			t.Errorf("three curves have %d kinds of dashes", n)
		}
	})

	t.Run("labels of equal curves stay apart", func(t *testing.T) {
		var results []*loadtest.Result
		for i := range 5 {
			results = append(results, sample.Result(fmt.Sprint("/a/rather/long/path/to/the/users/", i), 0, ms, 0, 0, 2*ms, ms))
		}
		show(t, b, htmlreport.Load(results, nil))
		labels := rects(t, b, ".curve text")
		if len(labels) != len(results) {
			t.Fatalf("%d labels", len(labels))
		}
		for i := 1; i < len(labels); i++ {
			if labels[i].Top < labels[i-1].Bottom-3 {
				t.Errorf("label %d overlaps the one before", i)
			}
		}
	})

	t.Run("failures are marks, not latencies", func(t *testing.T) {
		show(t, b, htmlreport.Load([]*loadtest.Result{sample.Result("/broken", 0, 0, 0, 0)}, nil))
		if len(rects(t, b, ".timeline .slowest")) != 0 || len(rects(t, b, ".timeline .dead")) != 1 || len(rects(t, b, ".timeline .cross")) == 0 {
			t.Error("the chart does not show the failures as such")
		}
	})

	t.Run("markup stays text", func(t *testing.T) {
		const hostile = `"'></title></text></svg></pre><script>ran=1</script><img src=x onerror=ran=1>&amp;{{.}}`
		search := sample.Frozen()
		f := &search.Findings[0]
		search.Summary, search.Baseline.URL, f.Summary, f.Method = hostile, hostile, hostile+"\u202e\x00\xff", hostile
		f.Probe.Notices = []string{hostile}
		f.Probe.Errors[hostile] = loadtest.Failure{Count: 1, Example: hostile + strings.Repeat("W", 400)}
		s := sample.Stall(hostile, 200*ms, 1)
		s.RequestID, s.Source = hostile, &htmlreport.Frame{File: hostile, Function: hostile, Text: hostile}
		show(t, b, htmlreport.Freeze(search, []htmlreport.Stall{s}))

		for _, selector := range []string{"title", "h1", ".summary", "h3", "h3 small", ".notice", ".errors code", "article b", ".at code", "pre"} {
			text := browsertest.Eval[string](t, b, fmt.Sprintf(`document.querySelector(%q).textContent`, selector))
			if !strings.Contains(text, hostile) || strings.Contains(text, "\u202e") {
				t.Errorf("%s holds %q", selector, text)
			}
		}
		if browsertest.Eval[bool](t, b, `"ran" in window || document.images.length > 0`) {
			t.Error("the text became markup")
		}
	})

	t.Run("the policy would stop a script that got in", func(t *testing.T) {
		show(t, b, htmlreport.Load(nil, nil))
		ran := browsertest.Eval[bool](t, b, `document.body.append(Object.assign(document.createElement("script"), {text: "ran = 1"})), "ran" in window`)
		if errors := b.Errors(t); ran || len(errors) != 1 {
			t.Errorf("ran %v, console errors %q", ran, errors)
		}
	})
}
