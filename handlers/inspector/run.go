package inspector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/oneloop-go/oneloop/loop"
)

const replaySetting = "ONELOOP_REPLAY"

// Run is [loop.Run], except that it records the run if the environment variable ONELOOP_REPLAY
// names a file. It writes that file at the end, even if main fails: a name that ends in .html gets
// a page that replays the run and needs no server, and one in .json the trace itself.
//
// While it records, [os.Stdout] is replaced, so that the replay can show what was printed when.
// The output still reaches the real one. Only one Run at a time may record.
func Run(ctx context.Context, main func(*loop.Task) error) error {
	name := strings.TrimSpace(os.Getenv(replaySetting)) // cmd.exe's "set X=a && b" leaves a space
	if name == "" {
		return loop.Run(ctx, main)
	}
	ext := strings.ToLower(filepath.Ext(name))
	if ext != ".html" && ext != ".json" {
		return fmt.Errorf("inspector: %s is %q; it must end in .html, for a replay, or .json, for a trace", replaySetting, name)
	}
	if _, err := os.Stat(filepath.Dir(name)); err != nil {
		return fmt.Errorf("inspector: the folder for %s: %w", replaySetting, err)
	}

	t, err := record(ctx, main)
	if t == nil {
		return err
	}
	if saveErr := save(t, name, ext); saveErr != nil {
		return errors.Join(err, fmt.Errorf("inspector: %s: %w", replaySetting, saveErr))
	}
	return err
}

// record returns no trace if main could not be run.
func record(ctx context.Context, main func(*loop.Task) error) (*trace, error) {
	b := newBoard()
	out, err := tapStdout(b.print)
	if err != nil {
		return nil, fmt.Errorf("inspector: %w", err)
	}
	l := loop.New(loop.Options{})
	b.record(maxRunTime)
	stop, err := l.Trace(func(m loop.Move) {
		out.drain()
		b.follow(m)
	})
	if err == nil {
		err = l.Run(ctx, main)
		stop()
	}
	out.close()
	return newTrace(programName(), b.finish(), l, newSources(nil)), err
}

func save(t *trace, name, ext string) error {
	if ext == ".html" {
		return os.WriteFile(name, render(pageData{Trace: t}), 0o644)
	}
	text, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return os.WriteFile(name, text, 0o644)
}
