package main

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func exitsWith(t *testing.T, code int, want string, args ...string) {
	t.Helper()
	cmd := oneloop(t, args...)
	out, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != code || !bytes.Contains(out, []byte(want)) || bytes.ContainsAny(out, "\x1b\r") {
		t.Errorf("%v: exit %d, want %d and %q in plain text:\n%s", args, got, code, want, out)
	}
}

func TestAMistakeIsFoundBeforeAnyLoadIsSent(t *testing.T) {
	var requests atomic.Int64
	srv := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer srv.Close()
	missing := filepath.Join(t.TempDir(), "missing", "x")
	for want, args := range map[string][]string{
		"must start with http://":  {"load", srv.URL, "http//" + srv.Listener.Addr().String()},
		`"{id}" in the URL`:        {"load", srv.URL, srv.URL + "/users/{id}"},
		`suspect 1: ":id" in`:      {"freeze", "--probe", srv.URL, "--suspect", "/users/:id"},
		`--probe: "<id>" in`:       {"freeze", "--probe", srv.URL + "/<id>", "--suspect", "/"},
		"missing unit":             {"load", srv.URL, "--duration", "4"},
		"--rate must be above":     {"load", srv.URL, "--rate", "0"},
		"can't be used together":   {"load", srv.URL, "--rate", "1", "--concurrency", "1"},
		"Name: value":              {"load", srv.URL, "-H", "Accept"},
		"-d: open":                 {"load", srv.URL, "-d", "@" + missing},
		"--json: open":             {"load", srv.URL, "--json", missing},
		"--html: open":             {"freeze", "--probe", srv.URL, "--suspect", "/", "--html", missing},
		"suspect 2: the URL must":  {"freeze", "--probe", srv.URL, "--suspect", "/", "--suspect", "htp" + srv.URL[4:]},
		"after the --suspect that": {"freeze", "--probe", srv.URL, "-d", "x", "--suspect", "/a", "--suspect", "/b"},
	} {
		exitsWith(t, exitUsage, want, args...)
	}
	if n := requests.Load(); n > 0 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestAGateFailsOnErrorsAndRedirectsAreMentioned(t *testing.T) {
	var requests atomic.Int64
	srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/", http.StatusFound)
		} else if requests.Add(1)%10 != 0 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer srv.Close()
	load := []string{"load", "--duration", "100ms", "--max-p99", "1m"}
	exitsWith(t, exitFailure, "9 of 10 requests failed", append(load, srv.URL)...)
	exitsWith(t, 0, "9 failed", append(load, srv.URL, "--max-errors", "90%")...)
	exitsWith(t, 0, "every ok answer was a redirect", append(load, srv.URL+"/moved")...)
	exitsWith(t, 0, "Every OK answer of GET /moved was a redirect", append(load, srv.URL+"/moved", "--html", "-")...)
}

func TestLoadOverHTTPS(t *testing.T) {
	srv := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Path == "/bad" || r.Method != http.MethodPut || string(body) != "a,b\n" {
			w.WriteHeader(http.StatusTeapot)
		}
	}))
	srv.Config.ErrorLog = log.New(io.Discard, "", 0)
	srv.StartTLS()
	defer srv.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: srv.Certificate().Raw}), 0o600))

	load := []string{"load", "--duration", "100ms", "-X", "PUT", "-d", "a,b\n", srv.URL}
	exitsWith(t, 0, "10 sent, 10 ok", append(load, "--cacert", ca, "--max-errors", "0")...)
	exitsWith(t, exitFailure, "tls × 10", load...)
	exitsWith(t, exitFailure, "above --max-p99", append(load, "-k", "--max-p99", "1ns")...)

	out, err := oneloop(t, append(load, srv.URL+"/bad", "-k", "--json", "-", "-H", "Authorization: secret")...).Output()
	var saved struct {
		Version, Sent, OK, Failed int
		URLs                      []struct{ Failed int }
	}
	must(t, json.Unmarshal(out, &saved))
	if err == nil || saved.Version != 1 || saved.Sent != 20 || saved.OK != 10 || saved.URLs[1].Failed != 10 || bytes.Contains(out, []byte("secret")) {
		t.Errorf("%v, %+v", err, saved)
	}
}

func TestAnInterruptedLoadSavesWhatItHas(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent Ctrl-C here")
	}
	arrived := make(chan struct{})
	signal := sync.OnceFunc(func() { close(arrived) })
	srv := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { signal() }))
	defer srv.Close()

	path := filepath.Join(t.TempDir(), "load.json")
	cmd := oneloop(t, "load", srv.URL, "--duration", "1m", "--json", path)
	var out strings.Builder
	cmd.Stdout = &out
	must(t, cmd.Start())
	<-arrived
	must(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait()

	var saved struct {
		Sent        int
		Interrupted bool
	}
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, json.Unmarshal(data, &saved))
	if cmd.ProcessState.ExitCode() != exitFailure || !saved.Interrupted || saved.Sent == 0 || !strings.Contains(out.String(), "p99") {
		t.Errorf("%v, %+v:\n%s", cmd.ProcessState, saved, &out)
	}
}
