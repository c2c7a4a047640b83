package demo

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/oneloop-go/oneloop/internal/display"
)

const (
	startTimeout = 15 * time.Second
	stopTimeout  = 3 * time.Second
)

// A child is the demo server, running as a process of its own so that the load
// generator shares neither its scheduler nor its garbage collector.
//
// The server exits when its standard input closes. The operating system closes
// that pipe however this process ends, so not even SIGKILL leaves it behind.
type child struct {
	url    string
	cmd    *exec.Cmd
	stdin  io.Closer
	exited chan struct{} // closed once the log is read and the process reaped

	mu        sync.Mutex
	stalls    []Stall
	complaint string // the last error, or the first line that was not a log record
}

// startChild returns once the server is listening on a free loopback port.
func startChild(ctx context.Context, argv []string, stallThreshold time.Duration) (*child, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	// The user's settings, TLS or a log level say, are meant for their own servers.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(strings.ToUpper(v), "ONELOOP_")
	})
	cmd.Env = append(cmd.Env, "ONELOOP_ADDR=127.0.0.1:0", "ONELOOP_STALL_THRESHOLD="+stallThreshold.String())
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	log, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the server: %w", err)
	}

	c := &child{cmd: cmd, stdin: stdin, exited: make(chan struct{})}
	listening := make(chan string, 1)
	go func() {
		defer close(c.exited)
		c.follow(log, listening)
		_ = cmd.Wait() // ProcessState keeps the outcome
	}()

	select {
	case addr := <-listening:
		c.url = "http://" + addr
		return c, nil
	case <-c.exited:
		return nil, c.died()
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(startTimeout):
		err = fmt.Errorf("the server was not listening after %v", startTimeout)
	}
	c.stop()
	return nil, err
}

// A record is the part of a server log line that the demo uses.
type record struct {
	Level, Message, Error, Addr string
	Route, Source, Stack        string
	RequestID                   string  `json:"request_id"`
	DurationMS                  float64 `json:"duration_ms"`
	Waited                      int
}

// follow reads the server's log to its end.
func (c *child) follow(log io.Reader, listening chan<- string) {
	var begun record // the stall in progress; only its first report has the stack
	for in := bufio.NewReader(log); ; {
		line, err := in.ReadBytes('\n')
		if err != nil && len(line) == 0 {
			return
		}
		var r record
		notRecord := json.Unmarshal(line, &r) != nil

		c.mu.Lock()
		switch {
		case notRecord && c.complaint == "":
			c.complaint = strings.TrimSpace(string(line))
		case r.Message == "listening" && listening != nil:
			listening <- r.Addr
			listening = nil
		case r.Message == "loop stalled":
			begun = r
		case r.Message == "loop stall ended":
			if r.RequestID == begun.RequestID && r.Source == begun.Source {
				r.Stack = begun.Stack
			}
			c.stalls = append(c.stalls, newStall(r))
		case r.Level == "error":
			c.complaint = strings.TrimSuffix(r.Message+": "+r.Error, ": ")
		}
		c.mu.Unlock()
	}
}

// takeStalls returns the stalls that have ended since the last call.
func (c *child) takeStalls() []Stall {
	c.mu.Lock()
	defer c.mu.Unlock()
	stalls := append([]Stall{}, c.stalls...)
	c.stalls = nil
	return stalls
}

// died returns why the server has exited, or nil while it runs.
func (c *child) died() error {
	select {
	case <-c.exited:
	default:
		return nil
	}
	if c.complaint == "" {
		return fmt.Errorf("the server ended early (%v)", c.cmd.ProcessState)
	}
	return fmt.Errorf("the server ended early (%v): %s", c.cmd.ProcessState, display.Printable(c.complaint))
}

// stop returns when the process is gone. It may be called again.
func (c *child) stop() {
	_ = c.stdin.Close()
	select {
	case <-c.exited:
	case <-time.After(stopTimeout):
		_ = c.cmd.Process.Kill()
		<-c.exited
	}
}
