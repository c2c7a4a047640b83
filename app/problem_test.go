package app_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/workers"
)

// wantProblemSaying checks everything that all error responses have in common.
func wantProblemSaying(t testing.TB, res *apptest.Response, status int, detail string) (p app.Problem) {
	t.Helper()
	err := json.Unmarshal([]byte(res.Body), &p)
	if err != nil || res.Status != status || p.Status != status || !strings.Contains(p.Detail, detail) {
		t.Errorf("got %v\nwant a %d problem with %q", res, status, detail)
		return p
	}
	if p.RequestID == "" || p.Type == "" || p.Title != http.StatusText(status) {
		t.Errorf("the problem is incomplete: %v", res)
	}
	wantResponseHeader(t, res, "Content-Type", "application/problem+json")
	wantResponseHeader(t, res, "X-Request-Id", p.RequestID)
	return p
}

func TestProblemRevealsNothingInternal(t *testing.T) {
	private := errors.New("table payroll is locked")
	returning := func(err error) app.Handler { return func(*app.Ctx) error { return err } }
	for name, tc := range map[string]struct {
		handler app.Handler
		status  int
		detail  string
		logged  string // exactly once; if empty, nothing is
	}{
		"plain error":   {returning(private), 500, "", "payroll"},
		"explicit 500":  {returning(app.Errorf(500, "saving: %w", private)), 500, "", "payroll"},
		"not an error":  {returning(app.Errorf(200, "payroll")), 500, "", "payroll"},
		"no status":     {returning(&app.Error{Detail: "payroll"}), 500, "", "payroll"},
		"nil pointer":   {returning((*app.Error)(nil)), 500, "", "a nil *Error"},
		"wrapped":       {returning(fmt.Errorf("payroll: %w", app.Errorf(409, "taken <b>"))), 409, "taken <b>", ""},
		"cause of 4xx":  {returning(&app.Error{Status: 403, Detail: "no", Err: private}), 403, "no", ""},
		"cause of 5xx":  {returning(&app.Error{Status: 502, Detail: "upstream", Err: private}), 502, "upstream", "payroll"},
		"deadline":      {returning(fmt.Errorf("payroll: %w", context.DeadlineExceeded)), 504, "the request took too long", "payroll"},
		"overloaded":    {returning(fmt.Errorf("payroll: %w", app.ErrOverloaded)), 503, "the server is overloaded; try again shortly", ""},
		"panic":         {func(*app.Ctx) error { panic(private) }, 500, "", "payroll"},
		"bad status":    {func(c *app.Ctx) error { return c.Text(100, "payroll") }, 500, "", "100 is not the status"},
		"bad parameter": {func(c *app.Ctx) error { return c.Text(200, c.Param("payroll")) }, 500, "", "has no parameter"},
		"dropped error": {func(c *app.Ctx) error { _ = c.JSON(200, []any{"payroll", math.NaN()}); return nil }, 500, "", "encoding the response"},
		"job's panic": {func(c *app.Ctx) error {
			return workers.CPU(c, func(context.Context) (int, error) { panic(private) }).Err(c)
		}, 500, "", "payroll"},
	} {
		t.Run(name, func(t *testing.T) {
			var log strings.Builder
			a := app.New(app.Config{LogOutput: &log, LogLevel: "error"})
			a.Get("/", tc.handler)
			client := apptest.Start(t, a)
			res := client.Get("/")
			p := wantProblemSaying(t, res, tc.status, tc.detail)
			if p.Detail != tc.detail || strings.Contains(fmt.Sprint(res.Body, res.Header), "payroll") {
				t.Errorf("it says too much: %v", res)
			}
			if retry := res.Header.Get("Retry-After"); (retry != "") != (tc.status == 503) {
				t.Errorf("Retry-After is %q", retry)
			}
			if err := client.Shutdown(); err != nil {
				t.Fatal(err)
			}
			got := log.String()
			if tc.logged == "" && got != "" ||
				tc.logged != "" && (strings.Count(got, "\n") != 1 || !strings.Contains(got, tc.logged) || !strings.Contains(got, p.RequestID)) {
				t.Errorf("want %q in the log, which is:\n%s", tc.logged, got)
			}
		})
	}
}

func TestProblemReplacesTheBodyAndItsHeaders(t *testing.T) {
	res := startHandler(t, func(c *app.Ctx) error {
		for _, name := range []string{"Content-Type", "Content-Encoding", "ETag", "Cache-Control", "Access-Control-Allow-Origin", "Retry-After"} {
			c.SetHeader(name, "7")
		}
		_ = c.Text(200, "a long body that must not show through")
		return &app.Error{Status: 503, Type: "https://example.com/maintenance"}
	}).Get("/")
	if p := wantProblemSaying(t, res, 503, ""); p.Type != "https://example.com/maintenance" {
		t.Errorf("got %v", res)
	}
	for name, want := range map[string]string{
		"Content-Encoding": "", "ETag": "", "Cache-Control": "no-store", "Access-Control-Allow-Origin": "7", "Retry-After": "7",
	} {
		wantResponseHeader(t, res, name, want)
	}
}

func TestErrorfKeepsItsCauses(t *testing.T) {
	if err := app.Errorf(400, "a: %w", io.EOF); !errors.Is(err, io.EOF) || err.Error() != "400 a: EOF" {
		t.Errorf("one cause: %v", err)
	}
	if err := app.Errorf(400, "%w, %w", io.EOF, io.ErrClosedPipe); !errors.Is(err, io.EOF) || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("two causes: %v", err)
	}
}
