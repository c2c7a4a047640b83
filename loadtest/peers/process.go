package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const startTimeout = 20 * time.Second

// A process is a running server.
type process struct {
	url    string // Without a trailing slash.
	pid    int
	env    variables         // What its fixture gave it.
	notice func(text string) // Adds a caveat about this trial to the report.
}

// serve starts program on a free loopback port, calls use once it listens, and
// returns when the process is gone. A server that exits by itself is an error.
func serve(ctx context.Context, program []string, use func(*process) error) error {
	return serveWith(ctx, program, nil, use)
}

// serveWith is serve with more environment variables.
func serveWith(ctx context.Context, program []string, env variables, use func(*process) error) error {
	addr, err := freeAddr()
	if err != nil {
		return err
	}
	var log bytes.Buffer
	cmd := command(ctx, program[0], program[1:]...)
	cmd.Env = append(withoutTuning(os.Environ()), "ADDR="+addr, "ONELOOP_ADDR="+addr)
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Stdout, cmd.Stderr = &log, &log
	if err := cmd.Start(); err != nil {
		return err
	}
	alive, exited := context.WithCancel(context.Background())
	go func() {
		defer exited()
		_ = cmd.Wait() // ProcessState has the outcome.
	}()

	err = awaitListening(alive, addr)
	if err == nil {
		err = use(&process{url: "http://" + addr, pid: cmd.Process.Pid, env: env})
	}
	died := alive.Err() != nil
	_ = cmd.Process.Kill() // It may be gone already.
	<-alive.Done()

	if died {
		err = errors.Join(err, fmt.Errorf("the server ended early: %v", cmd.ProcessState))
	}
	if err != nil && log.Len() > 0 {
		err = fmt.Errorf("%w\nits last output:\n%s", err, log.Bytes()[max(0, log.Len()-2000):])
	}
	return err
}

func freeAddr() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}

func awaitListening(alive context.Context, addr string) error {
	deadline := time.Now().Add(startTimeout)
	for {
		conn, err := net.DialTimeout("tcp", addr, time.Second)
		if err == nil {
			return conn.Close()
		}
		if alive.Err() != nil || time.Now().After(deadline) {
			return fmt.Errorf("the server never listened: %w", err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// withoutTuning drops the variables that would move a server off its defaults, or that are a fixture's to set.
func withoutTuning(env []string) []string {
	tuning := []string{
		"ONELOOP_", "GOMAXPROCS=", "GOGC=", "GOMEMLIMIT=", "GODEBUG=", "NODE_OPTIONS=", "UV_THREADPOOL_SIZE=",
		"SQLITE_FILE=", "POSTGRES_URL=", "UPSTREAM_URL=", "SMALL_FILE=",
	}
	return slices.DeleteFunc(env, func(entry string) bool {
		return slices.ContainsFunc(tuning, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}

// command is exec.CommandContext for a child that must not outlive this process.
func command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.WaitDelay = 5 * time.Second
	dieWithParent(cmd)
	return cmd
}

// output runs cmd and returns what it printed, trimmed.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
