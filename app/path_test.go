package app_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
)

// sendVerbatim sends a request that net/http would tidy or refuse.
func sendVerbatim(t testing.TB, client *apptest.Client, request string) *apptest.Response {
	t.Helper()
	conn, err := client.Dial(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	go func() { _, _ = io.WriteString(conn, request) }() // a failure shows in the response
	res, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatalf("%q: %v", request, err)
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err != nil {
		t.Fatalf("%q: %v", request, err)
	}
	return &apptest.Response{Status: res.StatusCode, Header: res.Header, Body: string(body)}
}

func TestPathsAreSplitAndThenDecoded(t *testing.T) {
	a := mutedApp()
	a.Get("/", func(c *app.Ctx) error { return c.Text(200, "root "+c.Path()+" "+c.RawQuery()) })
	a.Get("/admin", sayRoute)
	a.Get("/one/{v}", func(c *app.Ctx) error { return c.Text(200, c.Param("v")) })
	a.Get("/rest/{v...}", func(c *app.Ctx) error { return c.Text(200, c.Param("v")) })
	client := apptest.Start(t, a)

	for _, tc := range []struct {
		target string
		status int
		want   string
	}{
		{"GET /one/a%2Fb", 200, "a/b"},
		{"GET /one/a+b%20c", 200, "a+b c"},
		{"GET /one/%252e%252e", 200, "%2e%2e"},
		{"GET /one/é", 200, "é"},
		{"GET /one/...", 200, "..."},
		{"GET /one/.env?x=/../", 200, ".env"},
		{"GET /one/a#b", 200, "a"},
		{"GET /rest/", 200, ""},
		{"GET /rest/a//b/", 200, "a//b/"},
		{"GET /rest/http://example.com/x", 200, "http://example.com/x"},
		{"GET /?next=http://example.com/admin", 200, "root / next=http://example.com/admin"},
		{"GET http://app.test/one/x?y", 200, "x"},
		{"GET http://app.test", 200, "root / "},
		{"GET http://app.test?q=1", 200, "root / q=1"},
		{"OPTIONS *", 204, ""},
		{"GET /one%2Fa", 404, "no route"},
		{"GET //admin", 404, "no route"},
		{"GET //app.test/admin", 404, "no route"},
		{"GET //app.test/admin?x=://", 404, "no route"},
		{"GET /rest/../admin", 400, `".." segment`},
		{"GET /rest/./a", 400, `".." segment`},
		{"GET /rest/%2e%2E/admin", 400, `".." segment`},
		{"GET /one/..%2Fadmin", 400, `".." segment`},
		{"GET /one/..%5Cadmin", 400, `".." segment`},
		{"GET /one/100%", 400, "%25"},
		{"GET /one/%zz", 400, "%25"},
		{"GET /one/%00", 400, "not UTF-8"},
		{"GET /one/%E9", 400, "not UTF-8"},
		{"GET admin", 400, ""},
		{"GET *", 400, ""},
	} {
		t.Run(tc.target, func(t *testing.T) {
			res := sendVerbatim(t, client, tc.target+" HTTP/1.1\r\nHost: app.test\r\n\r\n")
			if tc.status < 400 {
				wantAnswer(t, res, tc.status, tc.want)
			} else {
				wantProblemSaying(t, res, tc.status, tc.want)
			}
		})
	}
}
