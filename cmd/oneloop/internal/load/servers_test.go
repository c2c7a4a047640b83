package load_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/load"
	"github.com/oneloop-go/oneloop/loadtest"
	"github.com/oneloop-go/oneloop/loop"
)

var (
	runs     = flag.Int("runs", 0, "how many times TestAccuracy tries each server and route")
	asServer = flag.Bool("serve", false, "play the oneloop server")
)

// Each server has the routes of testdata/server.js.
var servers = map[string][]string{
	"oneloop": {os.Args[0], "-serve"},
	"node":    {"node", "testdata/server.js"},
	"python":  {"python3", "testdata/server.py"},
}

func newApp() *app.App {
	span := func(c *app.Ctx) time.Duration {
		ms, _ := strconv.Atoi(c.Query("ms"))
		return time.Duration(ms) * time.Millisecond
	}
	a := app.New(app.Config{LogLevel: "off"})
	a.Get("/ping", func(c *app.Ctx) error { return c.JSON(200, "ok") })
	a.Get("/blocking", func(c *app.Ctx) error {
		time.Sleep(span(c))
		return c.JSON(200, "ok")
	})
	a.Get("/fixed", func(c *app.Ctx) error {
		if err := loop.Sleep(c, span(c)); err != nil {
			return err
		}
		return c.JSON(200, "ok")
	})
	return a
}

func TestMain(m *testing.M) {
	if flag.Parse(); !*asServer {
		m.Run()
		return
	}
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ln.Addr().(*net.TCPAddr).Port)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	log.Fatal(newApp().Serve(context.Background(), ln))
}

// start runs a server until the test ends, and returns its URL.
func start(t *testing.T, name string) string {
	t.Helper()
	argv := servers[name]
	if _, err := exec.LookPath(argv[0]); err != nil {
		t.Skip(err)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stderr = os.Stderr
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = stdin.Close()
		_ = cmd.Wait()
	})
	var port int
	if _, err := fmt.Fscan(stdout, &port); err != nil {
		t.Fatalf("%s printed no port: %v", name, err)
	}
	return fmt.Sprint("http://127.0.0.1:", port)
}

// A spyT keeps a failure to itself.
type spyT struct {
	*testing.T
	failure string
}

func (s *spyT) Errorf(format string, args ...any) { s.failure = fmt.Sprintf(format, args...) }

func tellsBlockingFromFixed(t *testing.T, check loadtest.Check, base string) {
	t.Helper()
	check.NoFreeze(t, base+"/ping", base+"/fixed?ms=200")
	spy := &spyT{T: t}
	check.NoFreeze(spy, base+"/ping", base+"/blocking?ms=200")
	if !strings.HasPrefix(spy.failure, "GET /blocking?ms=200 freezes GET /ping for up to") {
		t.Errorf("the blocking route gave %q", spy.failure)
	}
}

func TestRealServers(t *testing.T) {
	for name := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tellsBlockingFromFixed(t, loadtest.Check{}, start(t, name))
		})
	}
	t.Run("apptest", func(t *testing.T) {
		t.Parallel()
		tellsBlockingFromFixed(t, loadtest.Check{Server: apptest.Start(t, newApp())}, "")
	})
}

// TestAccuracy counts wrong verdicts under the default settings. The six cases
// run side by side, each on a server of its own.
func TestAccuracy(t *testing.T) {
	if *runs == 0 {
		t.Skip("run with -v -run Accuracy -runs 20")
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	for name := range servers {
		for route, want := range map[string]loadtest.Verdict{"blocking": loadtest.VerdictFreeze, "fixed": loadtest.VerdictClear} {
			base := start(t, name)
			wg.Go(func() {
				var right, unclear int
				began := time.Now()
				for i := range *runs {
					res, err := loadtest.FindFreeze(t.Context(), loadtest.FreezeOptions{
						Probe:    loadtest.Request{URL: base + "/ping"},
						Suspects: []loadtest.Request{{URL: fmt.Sprintf("%s/%s?ms=%d", base, route, []int{60, 100, 300, 1000}[i%4])}},
					})
					switch {
					case err != nil:
						t.Error(err)
						return
					case res.Verdict == want:
						right++
						continue
					case res.Verdict == loadtest.VerdictInconclusive:
						unclear++
					}
					var report strings.Builder
					load.PrintFreeze(&report, res)
					t.Errorf("%s:\n%s", name, &report)
				}
				t.Logf("%-7s %-8s right %d, unclear %d, wrong %d; %.1f s a run",
					name, route, right, unclear, *runs-right-unclear, time.Since(began).Seconds()/float64(*runs))
			})
		}
	}
}
