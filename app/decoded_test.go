package app_test

import (
	"context"
	"io"
	"runtime/debug"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
)

func TestDecodedBodiesHaveABudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := app.New(app.Config{MaxBuffered: 4 * app.MiB, LogOutput: io.Discard})
		gate := make(chan struct{})
		a.Post("/", func(c *app.Ctx) error {
			lines, err := app.Bind[[]struct{ A, B [8]string }](c)
			if err != nil {
				return err
			}
			if c.Query("wait") != "" {
				<-gate
			}
			return c.JSON(200, len(lines))
		}, app.OffLoop())
		client := apptest.Start(t, a)
		lines := func(n int) string { return "[" + strings.Repeat("{},", n-1) + "{}]" }
		expect := func(path string, n, status int) {
			if res := client.Post(path, lines(n)); res.Status != status {
				t.Errorf("%d lines: got %v, want %d", n, res, status)
			}
			synctest.Wait()
		}
		expect("/", 300_000, 413)
		expect("/", 20_000, 200) // more than the whole budget, but alone

		held := make(chan int)
		go func() { held <- client.Post("/?wait=1", lines(20_000)).Status }()
		synctest.Wait()
		expect("/", 20_000, 503)
		expect("/", 1000, 200)
		close(gate)
		if status := <-held; status != 200 {
			t.Error("the first got", status)
		}
		if synctest.Wait(); a.Stats().BufferedBytes != 0 {
			t.Error("still counted:", a.Stats().BufferedBytes)
		}
	})
}

func TestDecodedValuesCountUntilTheirWorkEnds(t *testing.T) {
	type wide []struct{ A, B [8]string }
	row := "[" + strings.Repeat("{},", 4000) + "{}]" // 12 kB, and 1 MB once decoded
	hold := func(c *app.Ctx, gate chan struct{}, err error) error {
		workers.DoIO(c, func(context.Context) error { <-gate; return nil }) // runs on after the response
		return err
	}
	bind := func(c *app.Ctx, gate chan struct{}) error {
		_, err := app.Bind[wide](c)
		return hold(c, gate, err)
	}
	form := func(c *app.Ctx, gate chan struct{}) error {
		_, err := c.Form()
		return hold(c, gate, err)
	}
	rows := func(c *app.Ctx, gate chan struct{}) error {
		for _, err := range streaming.Decode[wide](c.Input(), streaming.DecodeOptions{}).Batches(c) {
			if err != nil {
				return err
			}
			_, _ = workers.DoIO(c, func(context.Context) error { <-gate; return nil }).Await(c)
			break
		}
		return nil
	}
	for name, tt := range map[string]struct {
		handle            func(*app.Ctx, chan struct{}) error
		contentType, body string
		status            int
	}{
		"Bind":        {bind, "application/json", row, 204},
		"failed Bind": {bind, "application/json", row[:len(row)-1] + ",1]", 400},
		"Form":        {form, "application/x-www-form-urlencoded", "a=" + strings.Repeat("x", 400_000), 204},
		"rows":        {rows, "application/x-ndjson", strings.Repeat(row+"\n", 5), 204},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a, gate := app.New(app.Config{LogOutput: io.Discard}), make(chan struct{})
				a.Post("/", func(c *app.Ctx) error { return tt.handle(c, gate) })
				client, status := apptest.Start(t, a).WithHeader("Content-Type", tt.contentType), make(chan int)
				go func() { status <- client.Post("/", tt.body).Status }()
				if synctest.Wait(); a.Stats().BufferedBytes < 1_000_000 {
					t.Error("counted only", a.Stats().BufferedBytes)
				}
				close(gate)
				if got := <-status; got != tt.status {
					t.Error("got", got)
				}
				if synctest.Wait(); a.Stats().BufferedBytes != 0 {
					t.Error("still counted:", a.Stats().BufferedBytes)
				}
			})
		})
	}
}

func TestOffLoopRoutesComputeOnTheCPUPool(t *testing.T) {
	a := app.New(app.Config{LogOutput: io.Discard})
	a.Post("/", func(c *app.Ctx) error {
		in, err := app.Bind[site](c)
		if err != nil {
			return err
		}
		c.SetHeader("Decoded", string(in))
		return c.JSONOwned(200, in)
	}, app.OffLoop())
	client := apptest.Start(t, a)
	for size, want := range map[int]string{1: "inline", 9000: "worker"} {
		res := client.Post("/", `"`+strings.Repeat("x", size)+`"`)
		if got := res.Header.Get("Decoded"); got != want || apptest.JSON[string](res) != "worker" {
			t.Errorf("%d bytes: decoded %s, and got %v", size, got, res)
		}
	}
}

// A site tells where it is decoded and encoded.
type site string

func (s *site) UnmarshalText([]byte) error { *s = currentSite(); return nil }
func (*site) MarshalText() ([]byte, error) { return []byte(currentSite()), nil }

func currentSite() site {
	if strings.Contains(string(debug.Stack()), "workers.(*Pool)") {
		return "worker"
	}
	return "inline"
}
