//go:build unix

package app_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

const wireChildVariable = "APP_TEST_CHILD"

// The test binary doubles as a server, for what only a whole process can show.
func init() {
	if os.Getenv(wireChildVariable) == "" {
		return
	}
	if err := wireRunChild(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func wireRunChild() error {
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: 64}); err != nil {
		return err
	}
	a, _ := wireApp(app.Config{Addr: "127.0.0.1:0", LogOutput: os.Stderr, ReadTimeout: time.Hour, ShutdownTimeout: time.Hour})
	say := func(message string) { a.Log().Info().Msg(message) }
	hooked := make(chan struct{})
	a.Get("/drain", func(c *app.Ctx) error {
		workers.DoIO(loop.Detach(c), func(context.Context) error { <-hooked; say("detached work ended"); return nil })
		say("request began")
		err := workers.DoIO(c, func(context.Context) error { <-a.Stopping(); return nil }).Err(c)
		say("request ended")
		return errors.Join(err, wirePong(c))
	})
	a.Get("/freeze", func(*app.Ctx) error { say("request began"); select {} })
	a.Get("/log", func(c *app.Ctx) error { say("hello"); return wirePong(c) })
	a.Get("/hold", func(c *app.Ctx) error { say("request began"); return loop.Sleep(c, time.Hour) })
	a.Get("/health", wirePong, app.OffLoop())
	var files []*os.File
	a.Get("/open", func(c *app.Ctx) error { // opens all the files that it can, and keeps them if asked
		for f, err := os.Open(os.DevNull); err == nil; f, err = os.Open(os.DevNull) {
			files = append(files, f)
		}
		opened := len(files)
		for ; len(files) > 0 && c.Query("keep") == ""; files = files[1:] {
			files[0].Close()
		}
		return c.Text(200, fmt.Sprint("spare: ", opened >= 4))
	})
	a.OnShutdown(func(t *loop.Task) error {
		defer close(hooked)
		defer say("hook ended")
		return loop.Sleep(t, time.Millisecond)
	})
	return a.Run(context.Background())
}

type wireChild struct {
	*exec.Cmd
	t      *testing.T
	addr   string
	stderr io.Closer
	lines  *bufio.Scanner
}

func wireStartChild(t *testing.T) *wireChild {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), wirePatience)
	c := &wireChild{Cmd: exec.CommandContext(ctx, os.Args[0]), t: t}
	c.Env = append(os.Environ(), wireChildVariable+"=1", "GORACE=atexit_sleep_ms=0")
	stderr, err := c.StderrPipe()
	if err == nil {
		err = c.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { cancel(); _ = c.Wait() })
	c.stderr, c.lines = stderr, bufio.NewScanner(stderr)
	c.addr = c.await("listening")
	return c
}

// await skips the log up to a message, and returns that line's address.
func (c *wireChild) await(message string) string {
	c.t.Helper()
	for c.lines.Scan() {
		var line struct{ Message, Addr string }
		if json.Unmarshal(c.lines.Bytes(), &line) != nil {
			c.t.Errorf("the child wrote: %s", c.lines.Text())
		} else if line.Message == message {
			return line.Addr
		}
	}
	c.t.Fatalf("the child never logged %q", message)
	return ""
}

func (c *wireChild) signal(s os.Signal) {
	c.t.Helper()
	if err := c.Process.Signal(s); err != nil {
		c.t.Fatal(err)
	}
}

func (c *wireChild) wantSuccess() {
	c.t.Helper()
	if err := c.Wait(); err != nil {
		c.t.Errorf("the child ended with %v", err)
	}
}

func TestSignalsShutDownInOrder(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			child := wireStartChild(t)
			wireTCP(t, child.addr)
			wireTCP(t, child.addr).send("GET /pi")
			wireTCP(t, child.addr).send(wireGet("/ping")).want(200, "pong")
			w := wireTCP(t, child.addr).send(wireGet("/drain"))
			child.await("request began")
			child.signal(signal)
			w.want(200, "pong")
			for _, message := range []string{"shutting down", "request ended", "hook ended", "detached work ended", "stopped"} {
				child.await(message)
			}
			child.wantSuccess()
		})
	}
}

func TestSecondSignalEndsTheProcess(t *testing.T) {
	child := wireStartChild(t)
	wireTCP(t, child.addr).send(wireGet("/freeze"))
	child.await("request began")
	child.signal(syscall.SIGTERM)
	child.await("shutting down")
	child.signal(syscall.SIGTERM)
	if err := child.Wait(); child.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGTERM {
		t.Errorf("the child ended with %v", err)
	}
}

func TestIdleConnectionsLeaveDescriptors(t *testing.T) {
	child := wireStartChild(t)
	for range 40 {
		wireTCP(t, child.addr).send(wireGet("/health")).want(200, "pong")
		wireTCP(t, child.addr)
		wireTCP(t, child.addr).send("GET /pi")
	}
	wireTCP(t, child.addr).send(wireGet("/open")).want(200, "spare: true")
	child.signal(syscall.SIGTERM)
	child.wantSuccess()
}

func TestBusyConnectionsLeaveDescriptors(t *testing.T) {
	child := wireStartChild(t)
	for range 48 {
		wireTCP(t, child.addr).send(wireGet("/hold"))
		child.await("request began")
	}
	wireTCP(t, child.addr).send(wireGet("/ping")).want(503, "overloaded")
	wireTCP(t, child.addr).send(wireGet("/health")).want(200, "pong")
}

func TestRunningOutOfDescriptorsIsSurvived(t *testing.T) {
	child := wireStartChild(t)
	var idle []*wire
	for range 8 {
		w := wireTCP(t, child.addr)
		w.send(wireGet("/ping")).want(200, "pong")
		idle = append(idle, w)
	}
	idle[7].send(wireGet("/open?keep=1")).want(200, "spare: true")
	queued := wireTCP(t, child.addr).send(wireGet("/ping"))
	child.await("cannot accept connections; retrying")
	queued.want(200, "pong")
	idle[0].wantClosed()
	child.signal(syscall.SIGTERM)
	child.wantSuccess()
}

func TestClosedLogOutputIsSurvived(t *testing.T) {
	child := wireStartChild(t)
	child.stderr.Close()
	w := wireTCP(t, child.addr)
	for range 3 {
		w.send(wireGet("/log")).want(200, "pong")
	}
	child.signal(syscall.SIGTERM)
	child.wantSuccess()
}
