package app_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
)

// wireLogOf returns the whole log of an app that serves one request.
func wireLogOf(t *testing.T, config app.Config, handler app.Handler) (log *sharedLog, id string) {
	t.Helper()
	a, log := wireApp(config)
	a.Get("/it", handler)
	client := apptest.Start(t, a)
	res := client.WithHeader("Authorization", "Bearer hunter2hunter2").WithHeader("Cookie", "s=hunter2").Get("/it?code=hunter2")
	if err := client.Shutdown(); err != nil {
		t.Error(err)
	}
	return log, res.Header.Get("X-Request-Id")
}

func TestLogFormatsAndLevels(t *testing.T) {
	fail := func(c *app.Ctx) error { c.Log().Debug().Msg("detail"); return errors.New("disk full") }
	log, id := wireLogOf(t, app.Config{}, fail)
	lines := log.lines("request failed")
	if len(lines) != 1 || len(log.lines("detail")) != 0 {
		t.Fatalf("log: %s", log)
	}
	for name, want := range map[string]any{"level": "error", "request_id": id, "route": "GET /it", "status": 500.0, "error": "disk full"} {
		if lines[0][name] != want {
			t.Errorf("%s is %v, want %v", name, lines[0][name], want)
		}
	}
	if _, err := time.Parse("2006-01-02T15:04:05.000Z07:00", fmt.Sprint(lines[0]["time"])); err != nil {
		t.Error(err)
	}

	log, id = wireLogOf(t, app.Config{LogFormat: "text", LogLevel: "debug"}, fail)
	for _, want := range []string{"DBG detail", `ERR request failed error="disk full" request_id=` + id} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("want %q in: %s", want, log)
		}
	}
	if log, _ = wireLogOf(t, app.Config{LogLevel: "off"}, fail); log.String() != "" {
		t.Errorf("log: %s", log)
	}
}

func TestLogHasNoCredentials(t *testing.T) {
	for _, text := range []string{
		"dial postgres://ada:hunter2@db/main: refused",
		`Get "https://api.test/v1?api_key=hunter2&page=2": refused`,
		"host=db password='a hunter2' refused",
		"refused Authorization: Basic hunter2hunter2",
		`refused {"password": "a \" hunter2"}`,
		"refused" + strings.Repeat(".", 4066) + "redis://ada:hunter2hunter2@cache", // across the cut
	} {
		for _, handler := range []app.Handler{func(*app.Ctx) error { return errors.New(text) }, func(*app.Ctx) error { panic(text) }} {
			log, _ := wireLogOf(t, app.Config{LogLevel: "debug"}, handler)
			if got := log.String(); strings.Contains(got, "hunt") || !strings.Contains(got, "refused") {
				t.Errorf("log: %s", got)
			}
		}
	}
}

type wireBlockedOutput chan struct{}

func (out wireBlockedOutput) Write(p []byte) (int, error) { <-out; return len(p), nil }

func TestBlockedLogOutputBlocksNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := make(wireBlockedOutput)
		defer close(out)
		a, _ := wireApp(app.Config{LogOutput: out})
		a.Get("/flood", func(c *app.Ctx) error {
			for range 100 {
				c.Log().Info().Msg(strings.Repeat("x", 60_000))
			}
			return wirePong(c)
		})
		client := apptest.Start(t, a)
		began := time.Now()
		if res := client.Get("/flood"); res.Body != "pong" || a.Stats().DroppedLogs == 0 {
			t.Errorf("%v; %+v", res, a.Stats())
		}
		wireWantElapsed(t, began, 0)
		if err := client.Shutdown(); err != nil || time.Since(began) > 3*time.Second {
			t.Errorf("shutdown took %v: %v", time.Since(began), err)
		}
	})
}

func TestStallReportNamesTheGuiltyLine(t *testing.T) {
	a, log := wireApp(app.Config{StallThreshold: 5 * time.Millisecond})
	thaw, source := make(chan struct{}), make(chan string, 1)
	a.Get("/block/{n}", func(c *app.Ctx) error {
		_, _, line, _ := runtime.Caller(0)
		source <- fmt.Sprint("log_test.go:", line+2)
		<-thaw
		return c.Text(200, c.ID())
	})
	addr, stop := serveLoopback(t, a)
	w := wireTCP(t, addr).send(wireGet("/block/1"))
	report := func(message string) map[string]any {
		for _, line := range log.lines(message) {
			if line["route"] == "GET /block/{n}" {
				return line
			}
		}
		return nil
	}
	wireEventually(t, "a report during the stall", func() bool { return report("loop stalled") != nil })
	close(thaw)
	during := report("loop stalled")
	w.want(200, fmt.Sprint(during["request_id"]))
	if want := <-source; !strings.HasSuffix(fmt.Sprint(during["source"]), want) || !strings.Contains(fmt.Sprint(during["stack"]), want) {
		t.Errorf("want %s in %v", want, during)
	}
	err := stop()
	if ended := report("loop stall ended"); err != nil || ended["request_id"] != during["request_id"] || ended["waited"] == nil || ended["cause"] == nil {
		t.Errorf("shutdown: %v; log: %s", err, log)
	}
}

// slowOutput takes a while over each write, as a pipe to a busy collector does.
type slowOutput struct{ io.Writer }

func (out slowOutput) Write(p []byte) (int, error) {
	time.Sleep(10 * time.Millisecond)
	return out.Writer.Write(p)
}

func TestLinesThatMayBeTheLastAreWrittenAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := new(sharedLog)
		a := app.New(app.Config{LogOutput: slowOutput{log}})
		written := func(message string, want bool) {
			t.Helper()
			if got := len(log.lines(message)) == 1; got != want {
				t.Errorf("%q has been written: %t", message, got)
			}
		}
		logPanic := func(message string) {
			defer func() { _ = recover() }()
			a.Log().Panic().Msg(message)
		}
		a.Get("/it", func(*app.Ctx) error {
			logPanic("on the loop")
			written("on the loop", false)
			return nil
		})
		a.Log().Info().Msg("setting up")
		written("setting up", true)

		client := apptest.Start(t, a)
		client.Get("/it")
		a.Log().Error().Msg("serving")
		written("serving", false)
		logPanic("crashing")
		written("serving", true)
		written("crashing", true)

		_ = client.Shutdown()
		a.Log().Info().Msg("exiting")
		written("exiting", true)
	})
}

func TestFatalWritesTheWholeLog(t *testing.T) {
	if os.Getenv("TEST_FATAL") != "" { // this is the child
		a := app.New(app.Config{LogOutput: slowOutput{os.Stdout}})
		a.Get("/it", func(c *app.Ctx) error {
			c.Log().Info().Msg("last but one")
			c.Log().Fatal().Msg("last")
			return nil
		})
		apptest.Start(t, a).Get("/it")
	}
	cmd := exec.Command(os.Args[0], "-test.run=^TestFatalWritesTheWholeLog$")
	cmd.Env = append(os.Environ(), "TEST_FATAL=1")
	out, _ := cmd.Output()
	if cmd.ProcessState.ExitCode() != 1 || strings.Count(string(out), `"message":"last`) != 2 {
		t.Errorf("%v, after: %s", cmd.ProcessState, out)
	}
}
