package streaming_test

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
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

func TestSpoolLastsForAJobThatIsNotAwaited(t *testing.T) {
	type result struct {
		rows []int
		err  error
	}
	synctest.Test(t, func(t *testing.T) {
		ended, read := make(chan struct{}), make(chan result, 1)
		a := app.New(app.Config{LogOutput: io.Discard})
		a.Post("/", func(c *app.Ctx) error {
			rows, err := streaming.Spool(c, sourceOf(1, 2, 3))
			if err != nil {
				return err
			}
			context.AfterFunc(c, func() { close(ended) })
			workers.DoIO(c, func(context.Context) error {
				<-ended
				synctest.Wait() // for whatever else follows the request's end
				var r result
				for row, err := range rows {
					r = result{append(r.rows, row), err}
				}
				read <- r
				return nil
			})
			return nil
		})
		apptest.Start(t, a).Post("/", nil)
		if r := <-read; r.err != nil || !slices.Equal(r.rows, []int{1, 2, 3}) {
			t.Errorf("got %v, %v", r.rows, r.err)
		}
	})
}

func TestSpoolLastsForADetachedJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ended, done := make(chan struct{}), make(chan struct{})
		a := app.New(app.Config{LogOutput: io.Discard})
		a.Post("/", func(c *app.Ctx) error {
			rows, err := streaming.Spool(c, sourceOf(1, 2, 3))
			if err != nil {
				return err
			}
			context.AfterFunc(c, func() { close(ended) })
			workers.DoIO(loop.Detach(c), func(context.Context) error {
				defer close(done)
				<-ended
				synctest.Wait() // for whatever else follows the request's end
				var got []int
				var row int
				var err error
				for row, err = range rows {
					got = append(got, row)
				}
				if err != nil || !slices.Equal(got, []int{1, 2, 3}) {
					t.Errorf("got %v, %v", got, err)
				}
				for _, err = range rows {
					break
				}
				if !errors.Is(err, os.ErrClosed) {
					t.Errorf("the file outlasted its last reader: %v", err)
				}
				return nil
			})
			return nil
		})
		apptest.Start(t, a).Post("/", nil)
		<-done
	})
}
