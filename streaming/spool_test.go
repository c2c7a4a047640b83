package streaming_test

import (
	"context"
	"errors"
	"iter"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
)

func TestSpool(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	readBack := func(c *loop.Task, rows iter.Seq2[string, error]) ([]string, error) {
		return workers.IO(c, func(context.Context) (all []string, _ error) {
			for row, err := range rows {
				if err != nil {
					return nil, err
				}
				all = append(all, row)
			}
			return all, nil
		}).Await(c)
	}

	for _, want := range [][]string{nil, {"two\nlines", "", strings.Repeat("long", 50_000), "last"}} {
		onLoop(t, func(c *loop.Task) {
			rows, err := streaming.Spool(c, streaming.Seq(slices.Values(want)))
			if err != nil {
				t.Error(err)
				return
			}
			for range 2 {
				if got, err := readBack(c, rows); err != nil || !slices.Equal(got, want) {
					t.Errorf("got %.20q, %v; want %.20q", got, err, want)
				}
			}
			if files, _ := os.ReadDir(dir); len(files) > 0 && runtime.GOOS != "windows" {
				t.Errorf("a crash would leave %v", files)
			}
		})
	}

	broken := errors.New("broken")
	onLoop(t, func(c *loop.Task) {
		_, err := streaming.Spool(c, streaming.Generate(func(_ context.Context, put func(int) error) error {
			return errors.Join(put(1), broken)
		}))
		if !errors.Is(err, broken) {
			t.Errorf("a source that failed gave %v", err)
		}
	})
}
