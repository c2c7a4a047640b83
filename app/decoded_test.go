package app_test

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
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
