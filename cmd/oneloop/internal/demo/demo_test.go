package demo_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/demo"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "mock-server" {
		mockServer(os.Args[2])
		return
	}
	goleak.VerifyTestMain(m)
}

// mockServer stands in for the demo server, with the given fault. Each blocking
// request logs a stall of 123 ms on the first line of work.go.
func mockServer(fault string) {
	if fault == "no-start" || os.Getenv("ONELOOP_TLS_CERT") != "" {
		fmt.Fprintln(os.Stderr, "cannot \x1b[2Jstart")
		os.Exit(3)
	}
	ln, err := net.Listen("tcp", os.Getenv("ONELOOP_ADDR"))
	if err != nil {
		panic(err)
	}
	var heavy atomic.Int64
	go http.Serve(ln, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:errcheck // ends with the process
		if r.URL.Path == "/ping" {
			if fault == "pings-fail" {
				w.WriteHeader(http.StatusInternalServerError)
			}
			return
		}
		if r.URL.Query().Get("n") == "1000000" {
			mockRows(w, strings.HasPrefix(r.URL.Path, "/blocking/"), fault)
			return
		}
		time.Sleep(5 * time.Millisecond)
		warm := heavy.Add(1) > 3
		switch {
		case fault == "heavy-fails" && warm:
			w.WriteHeader(http.StatusServiceUnavailable)
		case fault == "dies" && warm:
			os.Exit(4)
		case fault == "disagrees":
			fmt.Fprint(w, r.URL.Path)
		case strings.HasPrefix(r.URL.Path, "/blocking/"):
			const stall = `{"message":%q,"route":"GET /blocking/wait","request_id":"r1","duration_ms":123,"waited":7,` +
				`"source":"/src/cmd/oneloop/internal/demo/server/work.go:1","stack":%q}` + "\n"
			fmt.Fprintf(os.Stderr, stall+stall,
				"loop stalled", "f\n\t/src/cmd/oneloop/internal/demo/server/work.go:1\ng\n\t/src/cmd/oneloop/internal/demo/server/heavy.go:9999\n",
				"loop stall ended", "")
		}
	}))
	fmt.Fprintf(os.Stderr, `{"level":"info","message":"listening","addr":%q}`+"\n", ln.Addr())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

const hoardSize = 64 << 20

var hoard = sync.OnceValue(func() []byte { return bytes.Repeat([]byte("x"), hoardSize) })

// mockRows gives a long answer, which only the blocking mode needs much memory for.
func mockRows(w io.Writer, blocking bool, fault string) {
	if !blocking {
		fmt.Fprint(w, strings.Repeat("x", 4999), map[bool]string{false: "x", true: "y"}[fault == "disagrees"])
		return
	}
	_, _ = w.Write(hoard()[:5000])
}

func run(ctx context.Context, t *testing.T, fault string, scenarios ...string) (*demo.Report, string) {
	t.Helper()
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	report := demo.Run(ctx, demo.Options{
		Server:    []string{os.Args[0], "mock-server", fault},
		Scenarios: scenarios,
		Load:      200 * time.Millisecond,
		Out:       out,
		Progress:  out,
	})
	text, err := os.ReadFile(out.Name())
	if err != nil {
		t.Fatal(err)
	}
	return report, string(text)
}

func pageOf(t *testing.T, report *demo.Report) string {
	t.Helper()
	var page strings.Builder
	if err := report.Page().Write(&page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestAGoodRun(t *testing.T) {
	t.Setenv("ONELOOP_TLS_CERT", "meant for another server")
	report, text := run(t.Context(), t, "none", "wait", "Wait")
	if !report.OK || len(report.Scenarios) != 1 {
		t.Fatalf("problems %q, %d scenarios", report.Problems, len(report.Scenarios))
	}
	c := report.Scenarios[0]
	if int64(len(c.Blocking.Stalls)) != c.Blocking.Heavy.OK || len(c.Nonblocking.Stalls) != 0 {
		t.Errorf("%d stalls for %d blocking requests, and %d while not blocking",
			len(c.Blocking.Stalls), c.Blocking.Heavy.OK, len(c.Nonblocking.Stalls))
	}
	if c.Blocking.Heavy.Concurrency != c.Nonblocking.Heavy.Concurrency {
		t.Error("the two modes had different loads")
	}

	for _, want := range []string{
		`wait: non-blocking`,
		`held the loop for 123 ms while 7 tasks waited`,
		`at   cmd/oneloop/internal/demo/server/work.go:1\n +> package server\n`,
		`from cmd/oneloop/internal/demo/server/heavy.go:9999\n`,
		fmt.Sprintf(`heavy done +%d .* %d `, c.Blocking.Heavy.OK, c.Nonblocking.Heavy.OK),
		`Summary`, `requests succeeded`,
	} {
		if !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
	for line := range strings.Lines(text) {
		if utf8.RuneCountInString(line) > 80 || strings.ContainsAny(line, "\x1b\r") {
			t.Errorf("line is too wide or not plain: %q", line)
		}
	}

	page := pageOf(t, report)
	for _, want := range []string{
		"<h1>Slowest ping: ", "<h3>Blocking", "<h3>Non-blocking", `class="band"`, "<b>123 ms</b>",
		`cmd/oneloop/internal/demo/server/work.go:1</code></p><pre class="guilty">package server</pre>`, "heavy.go:9999",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}

	var saved struct {
		Version   int
		Scenarios []struct {
			Blocking struct{ Ping struct{ Sent int64 } }
		}
	}
	data, err := json.Marshal(report)
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil || saved.Version != demo.FormatVersion || saved.Scenarios[0].Blocking.Ping.Sent != c.Blocking.Ping.Sent {
		t.Errorf("saved %+v, error %v", saved, err)
	}
}

func TestEachModeOfRowsHasItsOwnPeak(t *testing.T) {
	ballast := hoard() // nor may this process's memory show
	report, text := run(t.Context(), t, "none", "rows")
	if !report.OK {
		t.Fatalf("problems %q", report.Problems)
	}
	c := report.Scenarios[0]
	if high, low := c.Blocking.PeakMemory, c.Nonblocking.PeakMemory; high < hoardSize || low < 1<<20 || low > high-hoardSize/2 {
		t.Errorf("peaks of %d and %d bytes", high, low)
	}
	if want := fmt.Sprintf("5000 bytes with SHA-256 %x", sha256.Sum256(ballast[:5000])); c.Answer != want {
		t.Errorf("answer %q, want %q", c.Answer, want)
	}
	for _, want := range []string{`first byte +[\d.,]+ ms +[\d.,]+ ms`, `peak memory +\d+ MiB +\d+ MiB`} {
		if len(regexp.MustCompile(want).FindAllString(text, -1)) != 2 {
			t.Errorf("%q is not in both the comparison and the summary:\n%s", want, text)
		}
	}
	if data, err := json.Marshal(report); err != nil || bytes.Count(data, []byte(`"peak_memory_bytes"`)) != 2 {
		t.Errorf("the JSON lacks the peaks (%v)", err)
	}
}

func TestLongAnswersAreComparedToTheirLastByte(t *testing.T) {
	if report, _ := run(t.Context(), t, "disagrees", "rows"); !strings.Contains(fmt.Sprint(report.Problems), "the modes disagree") {
		t.Errorf("problems %q", report.Problems)
	}
}

func TestAFaultIsNeverASuccess(t *testing.T) {
	for fault, want := range map[string]string{
		"no-start":    "ended early (exit status 3): cannot  [2Jstart",
		"dies":        "ended early (exit status 4)",
		"disagrees":   "the modes disagree",
		"heavy-fails": "heavy requests failed: status 503",
		"pings-fail":  "pings failed: status 500",
	} {
		t.Run(fault, func(t *testing.T) {
			report, text := run(t.Context(), t, fault, "wait")
			if report.OK || !strings.Contains(strings.Join(report.Problems, "\n"), want) {
				t.Errorf("ok %v, problems %q, want %q", report.OK, report.Problems, want)
			}
			if strings.Contains(text, "succeeded") || len(report.Scenarios) > 0 && !strings.Contains(text, "FAILED") {
				t.Errorf("the output hides the failure:\n%s", text)
			}
			if page := pageOf(t, report); !strings.Contains(page, "did not succeed</h1>") || !strings.Contains(page, want) {
				t.Error("the page hides the failure")
			}
		})
	}
}

func TestCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if report, _ := run(ctx, t, "none"); report.OK || fmt.Sprint(report.Problems) != "[interrupted]" {
		t.Errorf("ok %v, problems %q", report.OK, report.Problems)
	}
}
