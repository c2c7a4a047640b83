package apptest_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
)

func echoApp() *app.App {
	a := app.New(app.Config{LogLevel: "off"})
	a.Post("/echo", func(c *app.Ctx) error {
		if err := loop.Sleep(c, time.Hour); err != nil {
			return err
		}
		return c.JSON(200, []string{c.Header("Host"), c.Header("Content-Type"), string(c.Body())})
	})
	a.Get("/away", func(c *app.Ctx) error { return c.Redirect(302, "/elsewhere") })
	return a
}

func TestClientSendsWhatItIsGiven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := apptest.Start(t, echoApp())
		custom := client.WithHeader("Host", "other.test").WithHeader("Content-Type", "text/csv")
		for want, res := range map[string]*apptest.Response{
			`app.test application/json {"n":1}`: client.Post("/echo", map[string]int{"n": 1}),
			"app.test application/json bytes":   client.Post("/echo", []byte("bytes")),
			"app.test application/json reader":  client.Post("/echo", strings.NewReader("reader")),
			"other.test text/csv a,b":           custom.Post("/echo", "a,b"),
			"app.test  ":                        client.Post("/echo", nil),
		} {
			if got := strings.Join(apptest.JSON[[]string](res), " "); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		if res := client.Get("/away"); res.Status != 302 {
			t.Error(res)
		}
		if res := client.Post("/echo", make([]byte, 8<<20)); res.Status != 413 {
			t.Error(res)
		}
	})
}

type recorder struct {
	testing.TB
	failures []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func TestClientMarksTheTestAsFailed(t *testing.T) {
	rec := &recorder{TB: t}
	client := apptest.Start(rec, echoApp())
	apptest.JSON[int](client.Get("/missing"))
	if err := client.Shutdown(); err != nil {
		t.Fatal(err)
	}
	if res := client.Get("/away"); res.Status != 0 || len(rec.failures) != 2 {
		t.Errorf("%v; failures: %q", res, rec.failures)
	}
}
