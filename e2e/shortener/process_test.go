//go:build unix

package shortener_test

import (
	"bufio"
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/workers/postgres"
	"github.com/oneloop-go/oneloop/workers/sqlite"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

const source = "../../examples/shortener"

// program is the shortener's executable, which TestMain builds.
var program string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "shortener-")
	if err != nil {
		panic(err)
	}
	exit := func(code int) {
		os.RemoveAll(dir)
		os.Exit(code)
	}
	program = filepath.Join(dir, "shortener")
	build := exec.Command("go", "build", "-C", source, "-buildvcs=false", "-o", program)
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build.Args = append(build.Args, "-race")
	}
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build the shortener: %v\n%s", err, out)
		exit(1)
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(exit))
}

// A Link is the JSON form of one, as a client sees it.
type Link struct {
	Code   string `json:"code,omitempty"`
	URL    string `json:"url"`
	Clicks int64  `json:"clicks,omitempty"`
}

// A replica is the real program, in a process of its own.
type replica struct {
	addr string
	stop func() // sends SIGTERM, and wants a clean exit
}

func startReplica(t *testing.T, addr string, env ...string) replica {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program)
	cmd.Env = append([]string{"ONELOOP_ADDR=" + addr, "GORACE=atexit_sleep_ms=0"}, env...)
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	listening, exited := make(chan string, 1), make(chan error, 1)
	go func() {
		defer close(exited)
		var trouble []string
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			var line struct{ Level, Message, Addr string }
			if json.Unmarshal(lines.Bytes(), &line) != nil || line.Level == "error" {
				trouble = append(trouble, lines.Text())
			} else if line.Message == "listening" {
				listening <- line.Addr
			}
		}
		if err := cmd.Wait(); err != nil || trouble != nil {
			exited <- fmt.Errorf("%v, after %q", cmd.ProcessState, trouble)
		}
	}()
	t.Cleanup(func() { <-exited })
	select {
	case addr = <-listening:
	case err := <-exited:
		t.Fatalf("the replica did not start: %v", err)
	}
	return replica{addr, func() {
		t.Helper()
		if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
			t.Error(err)
		}
		if err := <-exited; err != nil {
			t.Errorf("the replica stopped with %v", err)
		}
	}}
}

// A remote calls a server over TCP.
type remote struct {
	*http.Client
	base, token string
}

func newRemote(t *testing.T, addr string) *remote {
	client := &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 16},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       time.Minute,
	}
	t.Cleanup(client.CloseIdleConnections)
	return &remote{Client: client, base: "http://" + addr}
}

// call fails unless the answer has the given status. In and out may be nil.
func (r *remote) call(method, path string, in any, status int, out any) error {
	var body []byte
	if in != nil {
		body, _ = json.Marshal(in)
	}
	req, err := http.NewRequest(method, r.base+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+r.token)
	req.Header.Set("Content-Type", "application/json")
	res, err := r.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if body, err = io.ReadAll(res.Body); err != nil {
		return err
	}
	if res.StatusCode != status {
		return fmt.Errorf("%s %s: got %d %s, want %d", method, path, res.StatusCode, body, status)
	}
	if out == nil {
		return nil
	}
	return json.Unmarshal(body, out)
}

func (r *remote) logIn(t *testing.T) {
	t.Helper()
	var session struct{ Token string }
	ada := map[string]string{"email": "ada@example.com", "password": "correct horse"}
	must(t, r.call("POST", "/signup", ada, 201, nil))
	must(t, r.call("POST", "/login", ada, 200, &session))
	r.token = session.Token
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNoClickIsLostOnSIGTERM(t *testing.T) {
	test := func(t *testing.T, variable, name string, open func(string) (*sql.DB, error)) {
		process := startReplica(t, "127.0.0.1:0", variable+"="+name)
		client := newRemote(t, process.addr)
		client.logIn(t)
		must(t, client.call("POST", "/links", Link{Code: "go", URL: "https://example.com"}, 201, nil))
		for range 100 {
			must(t, client.call("GET", "/go", nil, 302, nil))
		}
		process.stop()

		db, err := open(name)
		must(t, err)
		defer db.Close()
		var clicks int
		must(t, db.QueryRow("select clicks from links").Scan(&clicks))
		if clicks != 100 {
			t.Errorf("%d of 100 clicks were saved", clicks)
		}
	}
	t.Run("sqlite", func(t *testing.T) { test(t, "SQLITE_PATH", filepath.Join(t.TempDir(), "links.db"), sqlite.Open) })
	t.Run("postgres", func(t *testing.T) { test(t, "DATABASE_URL", sqltest.PostgresURL(t), postgres.Open) })
}
