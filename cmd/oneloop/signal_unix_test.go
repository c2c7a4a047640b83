//go:build unix

package main

import (
	"io"
	"os"
	"syscall"
	"testing"
	"time"
)

func TestTheDemoLeavesNoProcessBehind(t *testing.T) {
	for name, tc := range map[string]struct {
		signal syscall.Signal
		group  bool
		code   int
	}{
		"Ctrl-C":     {syscall.SIGINT, true, exitFailure},
		"terminated": {syscall.SIGTERM, false, exitFailure},
		"killed":     {syscall.SIGKILL, false, -1},
	} {
		t.Run(name, func(t *testing.T) {
			// The demo and its server both inherit this pipe, so it ends when both have.
			alive, held, err := os.Pipe()
			must(t, err)
			defer alive.Close()
			cmd := oneloop(t, "demo", "wait")
			cmd.ExtraFiles = []*os.File{held}
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			startUntil(t, cmd, "wait: blocking")
			must(t, held.Close())

			target := cmd.Process.Pid
			if tc.group {
				target = -target
			}
			must(t, syscall.Kill(target, tc.signal))
			_ = cmd.Wait()
			if code := cmd.ProcessState.ExitCode(); code != tc.code {
				t.Errorf("exit %d, want %d", code, tc.code)
			}
			must(t, alive.SetReadDeadline(time.Now().Add(30*time.Second)))
			if _, err := io.ReadAll(alive); err != nil {
				_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
				t.Errorf("the server is still running: %v", err)
			}
		})
	}
}
