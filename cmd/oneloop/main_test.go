package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The test binary plays oneloop, also for the server that the demo starts.
const asCommand = "TEST_AS_ONELOOP"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	m.Run()
}

func oneloop(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), asCommand+"=1", "ONELOOP_ADDR=127.0.0.1:0", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startUntil starts cmd and returns the first line of its standard error that holds text.
func startUntil(t *testing.T, cmd *exec.Cmd, text string) string {
	t.Helper()
	stderr, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if strings.Contains(lines.Text(), text) {
			return lines.Text()
		}
	}
	t.Fatalf("%v never printed %q", cmd.Args[1:], text)
	return ""
}

func TestExitCodes(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()

	for _, tc := range []struct {
		args []string
		env  string
		code int
		want string
	}{
		{[]string{"--help"}, "", 0, "serve"},
		{[]string{"demo", "--help"}, "", 0, "wait, disk"},
		{nil, "", 2, "--help"},
		{[]string{"dance"}, "", 2, "dance"},
		{[]string{"demo", "--fast"}, "", 2, "--fast"},
		{[]string{"demo", "wait", "cryto"}, "", 2, `"cryto"; choose from wait, disk, crypto, json, upstream, rows`},
		{[]string{"demo", "--json", filepath.Join(t.TempDir(), "missing", "out.json")}, "", 2, "--json"},
		{[]string{"serve"}, "ONELOOP_MAX_BODY=lots", 2, "ONELOOP_MAX_BODY"},
		{[]string{"serve"}, "ONELOOP_ADDR=" + taken.Addr().String(), 1, "ONELOOP_ADDR"},
	} {
		cmd := oneloop(t, tc.args...)
		if tc.env != "" {
			cmd.Env = append(cmd.Env, tc.env)
		}
		out, _ := cmd.CombinedOutput()
		if code := cmd.ProcessState.ExitCode(); code != tc.code || !bytes.Contains(out, []byte(tc.want)) {
			t.Errorf("%v: exit %d, want %d and %q in:\n%s", tc.args, code, tc.code, tc.want, out)
		}
	}
}

func TestTheServerExitsWhenItsStdinCloses(t *testing.T) {
	cmd := oneloop(t, "serve", "--exit-with-stdin")
	stdin, err := cmd.StdinPipe()
	must(t, err)
	startUntil(t, cmd, `"listening"`)
	must(t, stdin.Close())
	must(t, cmd.Wait())
}

func TestTheDemoNamesTheGuiltyLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "demo.json")
	out, err := oneloop(t, "demo", "wait", "--json", path).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, want := range []string{"GET /blocking/wait held the loop", "cmd/oneloop/internal/demo/server/heavy.go:", "time.Since(start) < delay", "Summary"} {
		if !bytes.Contains(out, []byte(want)) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}

	var report struct {
		OK        bool
		Scenarios []struct {
			Blocking struct {
				Ping struct {
					Latency struct{ Max float64 } `json:"latency_ms"`
				}
			}
		}
	}
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, json.Unmarshal(data, &report))
	// Some ping was due early in a spin of 250 ms, however fast the machine.
	if !report.OK || len(report.Scenarios) != 1 || report.Scenarios[0].Blocking.Ping.Latency.Max < 200 {
		t.Errorf("report: %+v", report)
	}
}
