package main

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loadtest"
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("want an error containing %q, got %v", want, err)
	}
}

func parse(t *testing.T, args string) settings {
	t.Helper()
	s, err := parseFlags(strings.Fields(args), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"-measures speed":                 `"speed" is not one of freeze,hash,mixed`,
		"-servers fiber,gin":              `"gin" is not one of`,
		"-rounds 0":                       "want 1 or more",
		"-duration 1500ms":                "whole number of seconds",
		"-measures freeze -servers fiber": "none of these",
		"-json missing/out.json":          "-json:",
		"json":                            `unexpected argument "json"`,
	} {
		_, err := parseFlags(strings.Fields(args), io.Discard)
		wantError(t, err, want)
	}
}

func TestRoundsShareTrialsAndAlternate(t *testing.T) {
	trials := parse(t, "-measures hash,freeze -servers Fiber,oneloop").trials()
	a, b, c := trial{subject, blockingHash}, trial{subject, nonblockingHash}, trial{"fiber", nonblockingHash}
	d := trial{guardedFiber, nonblockingHash}
	for round, want := range [][]trial{{a, b, c, d}, {d, c, b, a}, {a, b, c, d}} {
		if got := schedule(trials, round); !slices.Equal(got, want) {
			t.Errorf("round %d: got %v, want %v", round, got, want)
		}
	}
}

func TestMeasuresNameKnownServers(t *testing.T) {
	trials := parse(t, "").trials()
	for _, m := range measures {
		for _, c := range m.comparisons {
			if !slices.Contains(trials, c.top.trial) || c.bottom.load != nil && !slices.Contains(trials, c.bottom.trial) {
				t.Errorf("%s: %v against %v would never run", m, c.top, c.bottom)
			}
		}
	}
}

func TestMedian(t *testing.T) {
	for want, rounds := range map[float64][]float64{7: {7}, 2: {9, 1, 2}, 3.5: {4, 100, 1, 3}} {
		if got := newSeries(rounds).Median; got != want {
			t.Errorf("median of %v = %v, want %v", rounds, got, want)
		}
	}
}

func TestNumber(t *testing.T) {
	for v, want := range map[float64]string{0: "0", 0.8496: "0.850", 2.4: "2.40", 16.64: "16.6", 512345.6: "512346"} {
		if got := number(v); got != want {
			t.Errorf("number(%v) = %s, want %s", v, got, want)
		}
	}
}

func TestReport(t *testing.T) {
	r := newReport(parse(t, "-rounds 3 -measures hash"), samples{
		// The rounds' ratios are 125, 100 and 25. The medians' ratio would be 62.5.
		{trial{"fiber", nonblockingHash}, pingP99}:  {250, 400, 125},
		{trial{subject, nonblockingHash}, pingP99}:  {2, 4, 5},
		{trial{"fiber", nonblockingHash}, hashRate}: {20, 20, 20},
		{trial{subject, nonblockingHash}, hashRate}: {17, 16, 20},
	})
	wantError(t, r.verdict(), "missed 1 of 2 targets")

	var out strings.Builder
	if err := r.print(&out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"ping p99 (ms) fiber /nonblocking/crypto 250 125 to 400",
		"ping p99 (ms) fiber ÷ oneloop 100x 25.0 to 125 100x or more: met",
		"hashes/s oneloop ÷ fiber 0.850x 0.800 to 1.00 0.9x or more: missed",
	} {
		if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want) {
			t.Errorf("no row %q in:\n%s", want, &out)
		}
	}

	path := filepath.Join(t.TempDir(), "out.json")
	if err := r.save(path); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var saved report
	if err := json.Unmarshal(data, &saved); err != nil {
		t.Fatal(err)
	}
	if saved.Version != 1 || !slices.Equal(saved.Measures[0].Ratios[0].Rounds, []float64{125, 100, 25}) {
		t.Errorf("saved:\n%s", data)
	}
}

func TestParseTotals(t *testing.T) {
	const banner = "Running 2s test\nRequests/sec: 1.00\n\n"
	got, err := parseTotals(banner + `{"requests":5000,"microseconds":2500000,"errors":{"read":0}}`)
	if got.rate() != 2000 || err != nil {
		t.Errorf("got %v, %v; want 2000", got, err)
	}
	for last, want := range map[string]string{
		`{"requests":9,"microseconds":1,"errors":{"read":3,"write":0}}`: "failed requests: map[read:3]",
		`{"requests":0,"microseconds":1}`:                               "no response",
		"Transfer/sec: 1MB":                                             "did not end with its totals",
	} {
		_, err := parseTotals(banner + last)
		wantError(t, err, want)
	}
}

func TestNodeVersion(t *testing.T) {
	for version, ok := range map[string]bool{"v24.0.0": true, "v100.1.0": true, "v20.20.2": false, "v8.1.0": false, "": false} {
		if err := checkNodeVersion(version); (err == nil) != ok {
			t.Errorf("%q: %v", version, err)
		}
	}
}

func TestServersKeepTheirDefaults(t *testing.T) {
	got := withoutTuning([]string{"ONELOOP_WORKERS=9", "PATH=/bin", "GOGC=off", "UV_THREADPOOL_SIZE=1"})
	if !slices.Equal(got, []string{"PATH=/bin"}) {
		t.Errorf("got %q", got)
	}
}

func TestFailedRequestsAreErrors(t *testing.T) {
	srv := httptest.NewServer(http.NotFoundHandler())
	defer srv.Close()

	t.Run("answers", func(t *testing.T) {
		wantError(t, checkAnswers(t.Context(), srv.URL, answers), "GET /ping: got 404")
	})
	t.Run("pings", func(t *testing.T) {
		_, err := send(t.Context(), loadtest.Options{URL: srv.URL, Rate: 100, Duration: 50 * time.Millisecond})
		wantError(t, err, "0 requests succeeded and 5 failed; status")
	})
	t.Run("wrk", func(t *testing.T) {
		if _, err := exec.LookPath("wrk"); err != nil {
			t.Skip(err)
		}
		b := &bench{dir: t.TempDir(), versions: map[string]string{}}
		if err := prepareWrk(t.Context(), b); err != nil {
			t.Fatal(err)
		}
		_, err := flatOut(srv.URL, "").measure(t.Context(), b)
		wantError(t, err, "status:")
	})
}

func TestWrongAnswerIsRefused(t *testing.T) {
	srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "ping")
	}))
	defer srv.Close()
	wantError(t, checkAnswers(t.Context(), srv.URL, answers), "got 200 \"text/plain\" `ping`, want")
}

func TestGoPeersAnswerAlikeAndAreStopped(t *testing.T) {
	b, err := prepare(t.Context(), parse(t, "-measures hash -servers fasthttp,fiber,nethttp"), t.TempDir(), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	err = serve(t.Context(), b.programs[guardedFiber], func(p *process) error { return checkOrders(t.Context(), p.url+"/orders") })
	if err != nil {
		t.Error(err)
	}
	var addr string
	failure := errors.New("the load failed")
	err = serve(t.Context(), b.programs["fiber"], func(p *process) error {
		addr = strings.TrimPrefix(p.url, "http://")
		return failure
	})
	if !errors.Is(err, failure) {
		t.Fatalf("got %v, want the load's error", err)
	}
	if conn, err := net.Dial("tcp", addr); err == nil {
		conn.Close()
		t.Error("the server still listens")
	}
}

func TestServerThatExitsIsReported(t *testing.T) {
	err := serve(t.Context(), []string{"go", "no-such-command"}, func(*process) error { return nil })
	wantError(t, err, "ended early: exit status 2")
	wantError(t, err, "unknown command")
}
