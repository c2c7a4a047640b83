package workshop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A State is how far a learner has got with an exercise.
type State string

// The states of an exercise.
const (
	NotStarted State = "not started"
	Broken     State = "does not compile"
	Unsolved   State = "not yet"
	Solved     State = "solved"
)

// A Result is the outcome of a check.
type Result struct {
	State State
	Why   string // for the learner, unless solved
}

// runLimit ends a program that hangs where its own check cannot notice.
const runLimit = time.Minute

// Check builds an exercise and judges it. What the learner's code prints goes to out. An error
// means that there is no verdict, for a reason other than that code.
func (f *Folder) Check(ctx context.Context, e Exercise, out io.Writer) (Result, error) {
	scratch, err := os.MkdirTemp("", "oneloop-check-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(scratch)
	program, err := f.build(ctx, e, e.main("Judge"), scratch)
	if said, ok := errors.AsType[compileError](err); ok {
		return Result{Broken, string(said)}, nil
	} else if err != nil {
		return Result{}, err
	}

	limited, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	verdictFile := filepath.Join(scratch, "verdict")
	cmd := exec.CommandContext(limited, program, verdictFile)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = f.Dir, out, out, time.Second
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		return Result{}, errors.Join(ctx.Err(), err)
	}
	switch verdict, err := os.ReadFile(verdictFile); {
	case limited.Err() != nil:
		return Result{Unsolved, fmt.Sprintf("The program was still running after %v, and was stopped.", runLimit)}, nil
	case err != nil:
		return Result{Unsolved, fmt.Sprintf("The program ended before the check did (%v).\n"+
			"os.Exit and log.Fatal do that, and so does a panic in a goroutine of your own.", cmd.ProcessState)}, nil
	case len(verdict) > 0:
		return Result{Unsolved, string(verdict) + f.quote(e, string(verdict))}, nil
	}
	return Result{State: Solved}, nil
}

// quote returns the first of the learner's lines that a verdict names.
func (f *Folder) quote(e Exercise, verdict string) string {
	m := regexp.MustCompile(`(` + e.Folder + `/[^\s/]+\.go):(\d+)`).FindStringSubmatch(verdict)
	if m == nil {
		return ""
	}
	data, _ := f.read(m[1]) // without the file there are no lines
	number, _ := strconv.Atoi(m[2])
	lines := strings.Split(string(data), "\n")
	if number < 1 || number > len(lines) {
		return ""
	}
	return fmt.Sprintf("\n\n%4d | %s", number, strings.TrimSpace(lines[number-1]))
}

// Run builds an exercise and runs it with slow dependencies, so that its fault can be seen in out.
func (f *Folder) Run(ctx context.Context, e Exercise, out io.Writer) error {
	scratch, err := os.MkdirTemp("", "oneloop-run-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	program, err := f.build(ctx, e, e.main("Show"), scratch)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program)
	cmd.Dir, cmd.Stdout, cmd.Stderr = f.Dir, out, out
	return cmd.Run()
}
