package api_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) } // fasthttp's clock never ends

func newAPI() (*app.App, *api.Router) {
	a := app.New(app.Config{LogOutput: io.Discard})
	return a, api.New(a, api.Info{Title: "Test", Version: "1"})
}

func echo[T any](_ *app.Ctx, in T) (T, error) { return in, nil }

func ignore[T any](*app.Ctx, T) (api.None, error) { return api.None{}, nil }

// echoing serves POST pattern, which answers with the T that it was given.
func echoing[T any](t *testing.T, pattern string) *apptest.Client {
	a, r := newAPI()
	api.Post(r, pattern, echo[T])
	return apptest.Start(t, a)
}

func want(t *testing.T, res *apptest.Response, status int, body string) {
	t.Helper()
	if res.Status != status || res.Body != body {
		t.Errorf("got  %d %s\nwant %d %s", res.Status, res.Body, status, body)
	}
}

// wantFaults takes each fault as "in field: reason".
func wantFaults(t *testing.T, res *apptest.Response, faults ...string) {
	t.Helper()
	var got []string
	for _, f := range apptest.JSON[app.Problem](res).Fields {
		got = append(got, fmt.Sprintf("%s %s: %s", f.In, f.Field, f.Reason))
	}
	if res.Status != 422 || !slices.Equal(got, faults) {
		t.Errorf("got %v\n%s\nwant 422\n%s", res, strings.Join(got, "\n"), strings.Join(faults, "\n"))
	}
}
