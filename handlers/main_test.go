package handlers_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) // fasthttp's clock never ends
}

func quietApp() *app.App { return app.New(app.Config{LogOutput: io.Discard}) }

func hello(c *app.Ctx) error { return c.Text(200, "hello") }

// begin sends a GET, and returns once it can get no further for now.
func begin(client *apptest.Client, path string) <-chan *apptest.Response {
	answer := make(chan *apptest.Response, 1)
	go func() { answer <- client.Get(path) }()
	synctest.Wait()
	return answer
}

// eitherSide runs a test with middleware on the loop, and again with it off the loop.
func eitherSide(t *testing.T, m app.Middleware, test func(*testing.T, *app.App)) {
	for name, use := range map[string]func(*app.App, ...app.Middleware){"Use": (*app.App).Use, "UseOffLoop": (*app.App).UseOffLoop} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a := quietApp()
				use(a, m)
				test(t, a)
			})
		})
	}
}

// want checks a response's status, and its headers, which are given as pairs of name and value.
func want(t *testing.T, res *apptest.Response, status int, headers ...string) {
	t.Helper()
	if res.Status != status {
		t.Errorf("got %v, want %d", res, status)
	}
	for pair := range slices.Chunk(headers, 2) {
		if got := strings.Join(res.Header.Values(pair[0]), ", "); got != pair[1] {
			t.Errorf("%s is %q, want %q", pair[0], got, pair[1])
		}
	}
}

func wantPanic(t *testing.T, text string, setUp func()) {
	t.Helper()
	defer func() {
		t.Helper()
		if got := fmt.Sprint(recover()); !strings.Contains(got, text) {
			t.Errorf("the panic is %q, want one with %q", got, text)
		}
	}()
	setUp()
}

// open returns a response whose body is still to be read.
func open(ctx context.Context, t *testing.T, client *apptest.Client, path string, headers ...string) *http.Response {
	t.Helper()
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, apptest.BaseURL+path, nil)
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Add(pair[0], pair[1])
	}
	res, err := client.HTTP.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	return res
}

func freeze(*app.Ctx) error { time.Sleep(10 * time.Second); return nil }
