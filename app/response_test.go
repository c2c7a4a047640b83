package app_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

// whereEncoded is written as whether it was encoded on the loop.
type whereEncoded struct{ loop *loop.Loop }

func (w whereEncoded) MarshalJSON() ([]byte, error) { return fmt.Append(nil, w.loop.Held()), nil }

func TestResponseKinds(t *testing.T) {
	const text, json = "text/plain; charset=utf-8", "application/json"
	for name, tc := range map[string]struct {
		handler           app.Handler
		status            int
		contentType, body string
	}{
		"nothing":       {func(*app.Ctx) error { return nil }, 204, "", ""},
		"status":        {func(c *app.Ctx) error { return c.Status(202) }, 202, "", ""},
		"text":          {func(c *app.Ctx) error { return c.Text(201, "é") }, 201, text, "é"},
		"untyped bytes": {func(c *app.Ctx) error { return c.Bytes(200, "", []byte("<html>")) }, 200, "application/octet-stream", "<html>"},
		"nil slice":     {func(c *app.Ctx) error { return c.JSON(200, []int(nil)) }, 200, json, "[]"},
		"script":        {func(c *app.Ctx) error { return c.JSON(200, "</script>") }, 200, json, `"\u003c/script\u003e"`},
		"204 with body": {func(c *app.Ctx) error { return c.Text(204, "lost") }, 204, text, ""},
		"shared JSON":   {func(c *app.Ctx) error { return c.JSON(200, whereEncoded{c.App().Loop()}) }, 200, json, "true"},
		"owned JSON":    {func(c *app.Ctx) error { return c.JSONOwned(201, whereEncoded{c.App().Loop()}) }, 201, json, "false"},
		"last one wins": {func(c *app.Ctx) error { _ = c.JSON(200, func() {}); return c.Text(202, "x") }, 202, text, "x"},
		"bytes are copied": {func(c *app.Ctx) error {
			data := []byte("before")
			defer copy(data, "after!")
			return c.Bytes(200, "a/b", data)
		}, 200, "a/b", "before"},
		"JSON is encoded at once": {func(c *app.Ctx) error {
			v := map[string]int{"n": 1}
			defer clear(v)
			return c.JSON(200, v)
		}, 200, json, `{"n":1}`},
		"from a task": {func(c *app.Ctx) error {
			return loop.Go(c, func(t *loop.Task) error { return errors.Join(loop.Yield(t), c.Text(200, "task")) }).Err(c)
		}, 200, text, "task"},
	} {
		t.Run(name, func(t *testing.T) {
			client := startHandler(t, tc.handler)
			for range 2 { // the second shows that the connection is still in step
				res := client.Get("/")
				wantAnswer(t, res, tc.status, tc.body)
				wantResponseHeader(t, res, "Content-Type", tc.contentType)
			}
		})
	}
}

func TestResponseOwnedThatCannotBeEncodedFails(t *testing.T) {
	client := startHandler(t, func(c *app.Ctx) error { _ = c.JSONOwned(200, make(chan int)); return nil })
	wantProblemSaying(t, client.Get("/"), 500, "")
}

func TestResponseRedirects(t *testing.T) {
	client := startHandler(t, func(c *app.Ctx) error { return c.Redirect(http.StatusSeeOther, c.Query("to")) })
	for to, want := range map[string]string{
		"../next?a=b%20c#d":    "../next?a=b%20c#d",
		"https://example.com/": "https://example.com/",
		"/café menu":           "/caf%C3%A9%20menu",
		"/a\r\nSet-Cookie:x":   "/a%0D%0ASet-Cookie:x",
		`/\example.com`:        "/%5Cexample.com",
		"/\t/example.com":      "/%09/example.com",
		`/"><b>`:               "/%22%3E%3Cb%3E",
	} {
		res := client.Get("/?to=" + url.QueryEscape(to))
		wantAnswer(t, res, 303, "")
		wantResponseHeader(t, res, "Location", want)
	}
	wantProblemSaying(t, client.Get("/"), 500, "")
	wantProblemSaying(t, startHandler(t, func(c *app.Ctx) error { return c.Redirect(200, "/") }).Get("/"), 500, "")
}

func TestResponseOfAnEndedRequestCannotChangeAnother(t *testing.T) {
	var first *app.Ctx
	client := startHandler(t, func(c *app.Ctx) error {
		if first == nil {
			first = c
			return c.Text(200, "first")
		}
		err := c.Text(200, "second")
		meddle := func(*loop.Task) error {
			first.SetHeader("X-Late", "1")
			for i, err := range []error{
				first.Text(200, "late"), first.Status(200), first.JSON(200, 1), first.JSONOwned(200, 1),
				first.Redirect(http.StatusFound, "/"), first.SetCookie(http.Cookie{Name: "late"}),
			} {
				if !errors.Is(err, app.ErrEnded) {
					t.Errorf("call %d gave %v", i, err)
				}
			}
			return nil
		}
		return errors.Join(err, meddle(nil), loop.Go(c, meddle).Err(c))
	})
	wantAnswer(t, client.Get("/"), 200, "first")
	res := client.Get("/")
	wantAnswer(t, res, 200, "second")
	wantResponseHeader(t, res, "X-Late", "")
}

func TestResponseFromAJobPanics(t *testing.T) {
	res := startHandler(t, func(c *app.Ctx) error {
		said, err := workers.CPU(c, func(context.Context) (string, error) {
			return panicText(func() { c.SetHeader("X-Job", "1") }), nil
		}).Await(c)
		return errors.Join(err, c.Text(200, said))
	}).Get("/")
	wantResponseHeader(t, res, "X-Job", "")
	if !strings.Contains(res.Body, "Ctx.SetHeader") {
		t.Errorf("got %v", res)
	}
}

func TestResponseBuffersAreNotShared(t *testing.T) {
	a := mutedApp()
	a.Get("/{n}", func(c *app.Ctx) error {
		answer := c.JSON
		if len(c.Param("n"))%2 == 0 {
			answer = c.JSONOwned
		}
		return errors.Join(answer(200, strings.Repeat(c.Param("n"), 2000)), loop.Yield(c))
	})
	client := apptest.Start(t, a)
	var clients sync.WaitGroup
	for i := range 16 {
		clients.Go(func() {
			for range 20 {
				wantAnswer(t, client.Get(fmt.Sprint("/", i)), 200, `"`+strings.Repeat(fmt.Sprint(i), 2000)+`"`)
			}
		})
	}
	clients.Wait()
}
