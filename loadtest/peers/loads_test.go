package main

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loadtest"
)

// mock serves one status and body on every path.
func mock(t *testing.T, status int, body string) (*httptest.Server, *process) {
	srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(srv.Close)
	return srv, &process{url: srv.URL, pid: os.Getpid(), notice: func(string) {}}
}

func TestServerThatSkipsValidationIsRefused(t *testing.T) {
	_, p := mock(t, http.StatusCreated, receipt)
	wantError(t, checkOrders(t.Context(), p.url), "want 422")
}

func TestWrongItemCountIsRefused(t *testing.T) {
	_, p := mock(t, http.StatusOK, `{"items":0}`)
	_, err := pingWhileParsing(100).run(t.Context(), nil, p)
	wantError(t, err, `{"items":2}`)
}

func TestServerThatDropsIdleConnectionsIsRefused(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	srv, p := mock(t, http.StatusOK, "pong")
	srv.Config.SetKeepAlivesEnabled(false)
	_, err := idleConnections(3).run(t.Context(), nil, p)
	wantError(t, err, "connection 1 was not kept alive")
}

func TestOverloadExpectsOnly503s(t *testing.T) {
	_, p := mock(t, http.StatusServiceUnavailable, "")
	if all, err := offer(t.Context(), p, p.url, 100, 50*time.Millisecond); len(all) != 5 || err != nil {
		t.Errorf("got %d outcomes and %v, want 5", len(all), err)
	}
	_, p = mock(t, http.StatusInternalServerError, "")
	_, err := offer(t.Context(), p, p.url, 100, 50*time.Millisecond)
	wantError(t, err, "got status 500")
}

func sample(plannedMs, latencyMs, status int) loadtest.Sample {
	return loadtest.Sample{Planned: time.Duration(plannedMs) * time.Millisecond, Latency: time.Duration(latencyMs) * time.Millisecond, Status: status}
}

func TestUnderExcess(t *testing.T) {
	all := []loadtest.Sample{sample(0, 10, 200), sample(250, 20, 200), sample(500, 2, 503), sample(750, 500, 200), sample(1000, 9, 503)}
	got, err := underExcess(all, time.Second, 4)
	if want := (figures{refusedShare: 25, refusedP99: 2, servedP99: 500, goodput: 50}); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	_, err = underExcess(all[:2], time.Second, 4)
	wantError(t, err, "0 refused")
}

func TestRecovery(t *testing.T) {
	all := []loadtest.Sample{
		sample(0, 1, 200), sample(1000, 1, 200), sample(1100, 1, 503), sample(1200, 1, 200), sample(1300, 90, 200),
		sample(1500, 1, 200), sample(1400, 1, 200), sample(1700, 1, 200),
	}
	if took, ok := recovery(all, time.Second, 10*time.Millisecond); took != 400*time.Millisecond || !ok {
		t.Errorf("got %v, %v; want 400ms", took, ok)
	}
	if took, ok := recovery(all[:len(all)-1], time.Second, 10*time.Millisecond); took <= time.Second || ok {
		t.Errorf("got %v, %v; want a miss", took, ok)
	}
}

func TestUpperLimitOfARatio(t *testing.T) {
	for ours, wantMet := range map[float64]bool{15: true, 16: false} {
		r := newReport(parse(t, "-rounds 1 -measures idle"), samples{
			{trial{subject, idlers}, memoryEach}: {ours},
			{trial{"fiber", idlers}, memoryEach}: {10},
		})
		if err := r.verdict(); (err == nil) != wantMet {
			t.Errorf("%v against 10: %v", ours, err)
		}
	}
}
