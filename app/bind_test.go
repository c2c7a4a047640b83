package app_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

func echoBound[T any](c *app.Ctx) error {
	v, err := app.Bind[T](c)
	if err != nil {
		return err
	}
	return c.JSON(200, v)
}

type boundOrder struct {
	ID    int64  `json:"id"`
	Name  string `json:"name"`
	Items []int8 `json:"items,omitempty"`
}

func TestBindTakesJSONAsPeopleSendIt(t *testing.T) {
	const want = `{"id":9007199254740993,"name":"Zoë"}`
	typed, untyped := startHandler(t, echoBound[boundOrder]), startHandler(t, echoBound[any])
	wantAnswer(t, untyped.Post("/", want), 200, want)
	wantAnswer(t, typed.Post("/", `{"ID":9007199254740993,"NaMe":"Zoë","other":[{}]}`), 200, want)

	utf16 := []byte{0xff, 0xfe}
	for _, r := range want {
		utf16 = append(utf16, byte(r), 0)
	}
	for _, tc := range []struct{ contentType, body string }{
		{"application/json", "\uFEFF" + want + "\r\n"},
		{"application/json", want + strings.Repeat(" ", 100_000)},
		{"application/json", string(utf16)},
		{"application/json; charset=utf-16", string(utf16)},
		{`Application/JSON ; Charset="UTF-8";`, want},
		{"application/json; charset=ISO-8859-1", strings.Replace(want, "ë", "\xeb", 1)},
		{"application/merge-patch+json", want},
		{"application/x-www-form-urlencoded", want},
		{"text/plain", want},
	} {
		wantAnswer(t, typed.WithHeader("Content-Type", tc.contentType).Post("/", tc.body), 200, want)
	}
	unlabelled := fmt.Sprintf("POST / HTTP/1.1\r\nHost: app.test\r\nContent-Length: %d\r\n\r\n%s", len(want), want)
	wantAnswer(t, sendVerbatim(t, typed, unlabelled), 200, want)
}

func TestBindRefusesOtherTypes(t *testing.T) {
	client := startHandler(t, echoBound[any])
	for contentType, want := range map[string]string{
		"application/xml":                       `"application/xml"; send application/json`,
		"application/json; charset=klingon":     `"klingon" is not known`,
		"application/json; charset=iso-2022-kr": `"iso-2022-kr" is not known`,
	} {
		wantProblemSaying(t, client.WithHeader("Content-Type", contentType).Post("/", "{}"), 415, want)
	}

	browser := client.WithHeader("Origin", "https://example.com")
	wantAnswer(t, browser.Post("/", "{}"), 200, "{}")
	for _, simple := range []string{"text/plain", "application/x-www-form-urlencoded", "text/plain; x=+json"} {
		wantProblemSaying(t, browser.WithHeader("Content-Type", simple).Post("/", "{}"), 415, "send application/json")
	}
}

func TestBindSaysWhereTheFaultIs(t *testing.T) {
	client := startHandler(t, echoBound[boundOrder])
	for body, want := range map[string][]string{
		"":                                     {"empty"},
		"{\n  \"id\": 1,\n  \"name\": oops\n}": {"line 3, column 11", "/name"},
		`{"id":1`:                              {"line 1, column 8"},
		`{"id":1} {}`:                          {"line 1, column 10"},
		`{"id":"one"}`:                         {"/id"},
		`{"items":[1,300]}`:                    {"/items/1"},
		`{"id":1,"id":2}`:                      {"duplicate", "id"},
		"{\"name\":\"\xeb\"}":                  {"UTF-8"},
		`{"x":` + strings.Repeat("[", 1<<20):   {"512", "line 1, column"},
	} {
		res := client.Post("/", body)
		for _, part := range want {
			wantProblemSaying(t, res, 400, part)
		}
		if len(res.Body) > 600 || strings.Contains(res.Body, "boundOrder") {
			t.Errorf("it says too much: %v", res)
		}
	}
}

func TestBindIntoAnImpossibleTypeIsTheServersFault(t *testing.T) {
	wantProblemSaying(t, startHandler(t, echoBound[chan int]).Post("/", "1"), 500, "")
}

func TestBindGivesNothingHalfFilled(t *testing.T) {
	client := startHandler(t, func(c *app.Ctx) error {
		v, _ := app.Bind[boundOrder](c)
		return c.JSON(200, v)
	})
	wantAnswer(t, client.Post("/", `{"id":7,"name":7}`), 200, `{"id":0,"name":""}`)
}

func TestBindAlwaysYieldsAndUsesAWorkerForBigBodies(t *testing.T) {
	for size, want := range map[int]string{10: "yielded true, jobs 0", 100_000: "yielded true, jobs 1"} {
		client := startHandler(t, func(c *app.Ctx) error {
			yielded := false
			posted := loop.Post(c, func(*loop.Task) { yielded = true })
			_, err := app.Bind[string](c)
			jobs := workers.Of(c.App().Loop()).CPU.Stats().Finished
			return errors.Join(posted, err, c.Text(200, fmt.Sprintf("yielded %v, jobs %d", yielded, jobs)))
		})
		wantAnswer(t, client.Post("/", `"`+strings.Repeat("x", size)+`"`), 200, want)
	}
}

func TestBindInMiddlewareLearnsWhyThereIsNoBody(t *testing.T) {
	a := mutedApp()
	a.Use(func(app.Handler) app.Handler { return echoBound[any] })
	a.Post("/", sayRoute, app.MaxBody(4))
	wantProblemSaying(t, apptest.Start(t, a).Post("/", "[1,2,3]"), 413, "4 bytes")
}

func TestBindRoundTripsTheAcceptanceSuite(t *testing.T) {
	files, _ := filepath.Glob("../../shared/json-accept/*.json")
	if len(files) == 0 {
		t.Skip("JSONTestSuite's y_ files are not beside the repository")
	}
	meaning := func(data []byte) (v any, err error) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		err = decoder.Decode(&v)
		return v, err
	}
	client := startHandler(t, echoBound[any])
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		res := client.Post("/", data)
		if strings.Contains(file, "duplicated_key") {
			wantProblemSaying(t, res, 400, `"a"`)
			continue
		}
		want, _ := meaning(data)
		if got, err := meaning([]byte(res.Body)); err != nil || res.Status != 200 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: sent %s, got %v", filepath.Base(file), data, res)
		}
	}
}

func TestParsed(t *testing.T) {
	a := app.New(app.Config{LogOutput: io.Discard})
	passed := app.NewKey[bool]("passed")
	a.Use(func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error {
			if c.Query("deny") != "" {
				return app.Errorf(403, "denied")
			}
			passed.Set(c, true)
			return next(c)
		}
	})
	handler, option := app.Parsed(func(c *app.Ctx, p app.Payload) (string, error) {
		body, err := p.JSON()
		switch {
		case a.Loop().Held():
			return "on the loop", nil
		case p.Empty():
			return "", &app.Error{Status: 422, Fields: []app.FieldError{{In: "body", Field: "a", Reason: "is required"}}}
		case body[0] == '!':
			panic("boom")
		}
		if late, _ := passed.Get(c); late {
			return "after middleware", err
		}
		return "before middleware", err
	}, func(c *app.Ctx, when string) error { return c.Text(200, when) })
	a.Post("/", handler, option)
	client := apptest.Start(t, a)
	big := strings.Repeat(" ", 8<<10)
	for _, tt := range []struct{ path, body, want string }{
		{"/", "1", "before middleware"},
		{"/", "1" + big, "after middleware"},
		{"/", "", `"errors":[{"in":"body","field":"a","reason":"is required"}]`},
		{"/?deny=1", "", `"status":403`},
		{"/", "!", `"status":500`},
		{"/", "!" + big, `"status":500`},
	} {
		if res := client.Post(tt.path, tt.body); !strings.Contains(res.Body, tt.want) {
			t.Errorf("%s %.5q: got %v, want %s", tt.path, tt.body, res, tt.want)
		}
	}
}
