package server_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/demo/server"
)

func TestMain(m *testing.M) {
	// fasthttp keeps one goroutine for the Date header, for the life of the process.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.updateServerDate.func1"))
}

func start(t *testing.T, opts server.Options) *apptest.Client {
	t.Helper()
	if opts.CacheDir == "" {
		opts.CacheDir = t.TempDir()
	}
	if opts.Config.LogOutput == nil {
		opts.Config.LogOutput = io.Discard
	}
	return apptest.Start(t, server.New(opts))
}

// expect wants the whole body of a success, and a part of a problem.
func expect(t *testing.T, res *apptest.Response, status int, body string) {
	t.Helper()
	got := strings.TrimSpace(res.Body)
	if res.Status != status || status == http.StatusOK && got != body || !strings.Contains(got, body) {
		t.Errorf("got %v, want %d %.100s", res, status, body)
	}
}

func TestEverydayRoutes(t *testing.T) {
	client := start(t, server.Options{})
	expect(t, client.Get("/ping"), 200, "pong")
	expect(t, client.Get("/json"), 200, `{"message":"Hello, World!"}`)
	expect(t, client.Post("/hits", nil), 200, `{"hits":1}`)
	expect(t, client.Get("/panic"), 500, "request_id")
	expect(t, client.Post("/hits", nil), 200, `{"hits":2}`)
	expect(t, client.Get("/count/7"), 200, `{"count":1}`)
	expect(t, client.Get("/count/7"), 200, `{"count":2}`)
	expect(t, client.Get("/count/999"), 200, `{"count":1}`)
	expect(t, client.Get("/count/1000"), 400, "from 0 to 999")

	for _, body := range []string{`{"id":9007199254740993}`, "[" + strings.Repeat("1,", 10_000) + "2]"} {
		expect(t, client.Post("/echo", body), 200, body)
	}
	expect(t, client.Post("/echo", `{"id":`), 400, "line 1")
	expect(t, client.Post("/echo", strings.Repeat(" ", 5<<20)), 413, "")
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		if res := client.Get(path); res.Status != http.StatusOK {
			t.Errorf("%s: %v", path, res)
		}
	}
}

func TestRememberKeepsTheNewestThousand(t *testing.T) {
	client := start(t, server.Options{})
	expect(t, client.Get("/remembered"), 200, `[]`)
	expect(t, client.Post("/remember/"+strings.Repeat("a", 1025), nil), 400, "the limit is 1024")
	for i := range 1002 {
		client.Post(fmt.Sprint("/remember/w%C3%B6rd", i), nil)
	}
	words := apptest.JSON[[]string](client.Get("/remembered"))
	if len(words) != 1000 || words[0] != "wörd2" || words[999] != "wörd1001" {
		t.Errorf("%d words: %.60s", len(words), words)
	}
}

func TestBothModesGiveTheSameAnswer(t *testing.T) {
	client := start(t, server.Options{})
	for _, tc := range []struct {
		path, body string
		status     int
		want       string
	}{
		{"/wait?ms=3", "", 200, `{"waited_ms":3}`},
		{"/wait?ms=10001", "", 400, "from 0 to 10000"},
		{"/wait?ms=-1", "", 400, "from 0 to 10000"},
		{"/wait?ms=soon", "", 400, "soon"},
		{"/upstream?ms=3", "", 200, `{"upstream":"answered after 3 ms"}`},
		{"/upstream?ms=9223372036854775807", "", 400, "from 0 to 10000"},
		{"/crypto", "", 200, `{"key":"669cfe52482116fda1aa2cbe409b2f56c8e4563752b7a28f6eaab614ee005178"}`},
		{"/json", `[1,[2,3],{"a":4}]`, 200, `{"items":3}`},
		{"/json", "\uFEFF" + `{"a":1,"b":[]}`, 200, `{"items":2}`},
		{"/json", strings.Repeat(" ", 5<<20) + "[]", 200, `{"items":0}`},
		{"/json", `"text"`, 400, "array or object"},
		{"/json", "[1,\n2,]", 400, "line 2"},
	} {
		for _, mode := range []string{"/blocking", "/nonblocking"} {
			t.Run(mode+tc.path, func(t *testing.T) {
				if tc.body == "" {
					expect(t, client.Get(mode+tc.path), tc.status, tc.want)
				} else {
					expect(t, client.Post(mode+tc.path, tc.body), tc.status, tc.want)
				}
			})
		}
	}
}

func files(t *testing.T, dir string) []string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(dir, "*"))
	must(t, err)
	return names
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const lines = `{"lines":308352}`

func TestTheTextFileIsMadeOnFirstUseAndCached(t *testing.T) {
	opts := server.Options{CacheDir: filepath.Join(t.TempDir(), "cache")}
	client := start(t, opts)
	if made := files(t, opts.CacheDir); len(made) != 0 {
		t.Fatalf("made before first use: %v", made)
	}
	var wg sync.WaitGroup
	for _, path := range []string{"/blocking/disk", "/nonblocking/disk"} {
		wg.Go(func() { expect(t, client.Get(path), 200, lines) })
	}
	wg.Wait()
	made := files(t, opts.CacheDir)
	if len(made) != 1 {
		t.Fatalf("the cache holds %v", made)
	}

	t.Run("the next server reuses it", func(t *testing.T) {
		old := time.Unix(1e9, 0)
		must(t, os.Chtimes(made[0], old, old))
		expect(t, start(t, opts).Get("/nonblocking/disk"), 200, lines)
		if info, err := os.Stat(made[0]); err != nil || !info.ModTime().Equal(old) {
			t.Errorf("it was written again (%v)", err)
		}
	})
	t.Run("a cut file is replaced", func(t *testing.T) {
		must(t, os.Truncate(made[0], 1000))
		expect(t, start(t, opts).Get("/nonblocking/disk"), 200, lines)
	})
	t.Run("a running server survives its deletion", func(t *testing.T) {
		must(t, os.RemoveAll(opts.CacheDir))
		expect(t, client.Get("/nonblocking/disk"), 200, lines)
	})
}

func TestAnUnwritableCacheLeavesNothingBehind(t *testing.T) {
	notAFolder, temp := filepath.Join(t.TempDir(), "file"), t.TempDir()
	must(t, os.WriteFile(notAFolder, nil, 0o600))
	t.Setenv("TMPDIR", temp)
	t.Setenv("TMP", temp)
	client := start(t, server.Options{CacheDir: notAFolder, TableRows: 3})
	expect(t, client.Get("/blocking/disk"), 200, lines)
	expect(t, client.Get("/blocking/rows"), 200, wantRows(3))
	during := files(t, temp)
	must(t, client.Shutdown())
	if after := files(t, temp); len(during) != 1 || len(after) != 0 {
		t.Errorf("temporary files: %v while serving, %v afterwards", during, after)
	}
}

func TestOnlyTheBlockingModeHoldsTheLoop(t *testing.T) {
	var log bytes.Buffer
	client := start(t, server.Options{Config: app.Config{LogOutput: &log, StallThreshold: 150 * time.Millisecond}})
	var wg sync.WaitGroup
	for _, path := range []string{"/blocking/wait", "/nonblocking/wait", "/blocking/upstream", "/nonblocking/upstream"} {
		wg.Go(func() { client.Get(path + "?ms=200") })
	}
	wg.Wait()
	must(t, client.Shutdown())

	stalls := map[string]int{}
	for line := range bytes.Lines(log.Bytes()) {
		var record struct{ Message, Route string }
		must(t, json.Unmarshal(line, &record))
		if record.Message == "loop stall ended" {
			stalls[record.Route]++
		}
	}
	if got := fmt.Sprint(stalls); got != "map[GET /blocking/upstream:1 GET /blocking/wait:1]" {
		t.Errorf("stalls: %s", got)
	}
}

func TestTheAccessLogIsOffByDefault(t *testing.T) {
	for _, on := range []bool{false, true} {
		var log bytes.Buffer
		client := start(t, server.Options{AccessLog: on, Config: app.Config{LogOutput: &log}})
		client.Get("/ping")
		must(t, client.Shutdown())
		if strings.Contains(log.String(), `"status":200`) != on {
			t.Errorf("with AccessLog %v the log is:\n%s", on, &log)
		}
	}
}

func TestMixedDoesAllItsWorkInBothModes(t *testing.T) {
	client := start(t, server.Options{TableRows: 3})
	for _, mode := range []string{"/blocking", "/nonblocking"} {
		res := client.Get(mode + "/mixed?n=1")
		expect(t, res, 200, `[{"id":0,"name":"user 0","email":"user0@example.com","score":0,"active":true}]`)
		const want = "true 669cfe52482116fda1aa2cbe409b2f56c8e4563752b7a28f6eaab614ee005178"
		if got := res.Header.Get("X-Verified") + " " + res.Header.Get("X-Key"); got != want {
			t.Errorf("%s: the hashes gave %q", mode, got)
		}
	}
}
