package app_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/oneloop-go/oneloop/app"
)

// printAnswers serves a on loopback and prints its answer to each request, which is written as
// "METHOD /path body". A test would use package apptest.
func printAnswers(a *app.App, requests ...string) {
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- a.Serve(ctx, ln) }()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

	for _, request := range requests {
		method, rest, _ := strings.Cut(request, " ")
		path, body, _ := strings.Cut(rest, " ")
		req, err := http.NewRequest(method, "http://"+ln.Addr().String()+path, strings.NewReader(body))
		must(err)
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded") // as curl -d does
		res, err := client.Do(req)
		must(err)
		answer, err := io.ReadAll(res.Body)
		must(errors.Join(err, res.Body.Close()))
		fmt.Println(res.StatusCode, strings.ReplaceAll(string(answer), `"`+res.Header.Get("X-Request-Id")+`"}`, `"…"}`))
	}
	stop()
	must(<-served)
}

func ExampleApp() {
	a := app.New(app.Config{LogLevel: "off"})
	hits := map[string]int{} // no lock: only loop code touches it
	a.Post("/hits/{page}", func(c *app.Ctx) error {
		hits[c.Param("page")]++
		return c.JSON(200, hits)
	})

	printAnswers(a, "POST /hits/home", "POST /hits/about", "POST /hits/home")
	// Output:
	// 200 {"home":1}
	// 200 {"about":1,"home":1}
	// 200 {"about":1,"home":2}
}

func ExampleGroup() {
	a := app.New(app.Config{LogLevel: "off"})
	repo := a.Group("/repos/{repo}")
	repo.Get("", func(c *app.Ctx) error { return c.Text(200, c.Param("repo")) })
	repo.Get("/files/{path...}", func(c *app.Ctx) error {
		return c.Text(200, c.Param("path")+" in "+c.Param("repo"))
	})

	printAnswers(a, "GET /repos/go", "GET /repos/go/files/src/make.bash")
	// Output:
	// 200 go
	// 200 src/make.bash in go
}

func ExampleKey() {
	language := app.NewKey[string]("language")
	a := app.New(app.Config{LogLevel: "off"})
	a.Use(func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error {
			if code := c.Query("lang"); code != "" {
				language.Set(c, code)
			}
			return next(c)
		}
	})
	a.Get("/", func(c *app.Ctx) error {
		code, ok := language.Get(c)
		return c.Text(200, fmt.Sprintf("%q %v", code, ok))
	})

	printAnswers(a, "GET /?lang=cy", "GET /")
	// Output:
	// 200 "cy" true
	// 200 "" false
}

func ExampleBind() {
	type Order struct {
		ID    int64 `json:"id"`
		Count int   `json:"count"`
	}
	a := app.New(app.Config{LogLevel: "off"})
	a.Post("/orders", func(c *app.Ctx) error {
		order, err := app.Bind[Order](c)
		if err != nil {
			return err
		}
		return c.JSON(201, order)
	})

	printAnswers(a, `POST /orders {"ID":9007199254740993,"Count":2}`, `POST /orders {"count":"two"}`)
	// Output:
	// 201 {"id":9007199254740993,"count":2}
	// 400 {"type":"about:blank","title":"Bad Request","status":400,"detail":"invalid JSON at line 1, column 10 (\"/count\"): expected an integer, got a string","request_id":"…"}
}

func ExampleCtx_Form() {
	a := app.New(app.Config{LogLevel: "off"})
	a.Post("/pizza", func(c *app.Ctx) error {
		form, err := c.Form()
		if err != nil {
			return err
		}
		return c.Text(200, form.Get("size")+": "+strings.Join(form.Values["topping"], ", "))
	})

	printAnswers(a, "POST /pizza size=large&topping=olives&topping=red+onion")
	// Output:
	// 200 large: olives, red onion
}

func ExampleError() {
	a := app.New(app.Config{LogLevel: "off"})
	a.Get("/users/{id}", func(c *app.Ctx) error { return app.Errorf(404, "there is no user %s", c.Param("id")) })
	a.Get("/report", func(*app.Ctx) error { return errors.New("this is for the log alone") })

	printAnswers(a, "GET /users/7", "GET /report")
	// Output:
	// 404 {"type":"about:blank","title":"Not Found","status":404,"detail":"there is no user 7","request_id":"…"}
	// 500 {"type":"about:blank","title":"Internal Server Error","status":500,"request_id":"…"}
}

func ExampleSize() {
	var size app.Size
	fmt.Println(size.UnmarshalText([]byte("1.5 MiB")), size)
	fmt.Println(size.UnmarshalText([]byte("4,096")))
	// Output:
	// <nil> 1536 KiB
	// "4,096" is not a size such as 65536, 512KiB or 4MiB
}
