package inspector_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/handlers/inspector"
	"github.com/oneloop-go/oneloop/loop"
)

// replayed returns the output in a trace's file, and whether the trace is marked as unfinished.
func replayed(name string) (output string, unfinished bool) {
	var trace struct {
		scene
		Unfinished bool
	}
	text, _ := os.ReadFile(name)
	_ = json.Unmarshal(text, &trace)
	for _, e := range trace.Events {
		output += e.Output
	}
	return output, trace.Unfinished
}

func TestRunThatEndsAbruptly(t *testing.T) {
	endings := map[string]func(){
		"log.Fatal": func() { log.Fatal("fatal") },
		"os.Exit":   func() { os.Exit(1) },
		"crash":     func() { go panic("crash"); time.Sleep(time.Hour) },
		"Ctrl-C":    func() { time.Sleep(time.Hour) },
	}
	if end := endings[os.Getenv("TEST_ENDING")]; end != nil { // this is the child
		_ = inspector.Run(context.Background(), func(c *loop.Task) error {
			fmt.Println("first")
			for output := ""; output == ""; output, _ = replayed(os.Getenv("ONELOOP_REPLAY")) {
				_ = loop.Sleep(c, time.Millisecond)
			}
			fmt.Println("last")
			end()
			return nil
		})
	}

	for name := range endings {
		t.Run(name, func(t *testing.T) {
			if runtime.GOOS == "windows" && name != "log.Fatal" {
				t.Skip("it needs signals or a shell")
			}
			temp, file := t.TempDir(), filepath.Join(t.TempDir(), "run.json")
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			cmd := exec.CommandContext(ctx, os.Args[0], "-test.run=^TestRunThatEndsAbruptly$")
			cmd.Env = append(os.Environ(), "TEST_ENDING="+name, "ONELOOP_REPLAY="+file, "TMPDIR="+temp, "TMP="+temp)
			stdout, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			const all = "first\nlast\n"
			if name == "Ctrl-C" {
				for output := ""; output != all && ctx.Err() == nil; output, _ = replayed(file) {
					time.Sleep(time.Millisecond)
				}
				_ = cmd.Process.Signal(os.Interrupt)
			}
			printed, _ := io.ReadAll(stdout)
			// A process that dies just as a line is being passed on prints that line twice.
			if err := cmd.Wait(); err == nil || ctx.Err() != nil || strings.Replace(string(printed), "last\nlast", "last", 1) != all {
				t.Errorf("it printed %q, and ended with %v", printed, err)
			}

			want := all
			if name == "os.Exit" || name == "crash" {
				want = "first\n" // as of the last save
			}
			if output, unfinished := replayed(file); !strings.HasPrefix(output, want) || !unfinished {
				t.Errorf("the replay has %q; unfinished is %t", output, unfinished)
			}
			if left, _ := os.ReadDir(temp); len(left) > 0 {
				t.Errorf("it left %v", left)
			}
		})
	}
}

func TestRunPutsBackTheLogAndMarksItsTraceFinished(t *testing.T) {
	name, out := filepath.Join(t.TempDir(), "run.json"), log.Writer()
	if _, err := run(t, name, lesson); err != nil || log.Writer() != out {
		t.Errorf("error %v; the log writes to %T", err, log.Writer())
	}
	if output, unfinished := replayed(name); output != lessonOutput || unfinished {
		t.Errorf("the replay has %q; unfinished is %t", output, unfinished)
	}
}
