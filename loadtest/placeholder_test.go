package loadtest_test

import (
	"fmt"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/loadtest"
)

func TestAPlaceholderIsRefused(t *testing.T) {
	for path, want := range map[string]string{
		"/users/{id}":             `"{id}" in the URL is a placeholder; put a real value there, or write "%7Bid%7D"`,
		"/users/:id":              `":id" in the URL is a placeholder; put a real value there, or write "%3Aid"`,
		"/users/:user_id/posts":   `":user_id"`,
		"/users/:id.json":         `":id"`,
		"/users/:id?":             `":id"`,
		`/users/:id(\d+)`:         `":id"`,
		"/é/:id":                  `":id"`,
		"/files/{path...}":        `"{path...}"`,
		"/files/*path":            `"*path"`,
		"/users/{id:[0-9]+}":      `"{id:[0-9]+}"`,
		"/report-{year}.csv":      `"{year}"`,
		"/users/${ID}":            `"{ID}"`,
		"/users/{{id}}":           `"{{id}}"`,
		"/users/<int:id>/":        `"<int:id>"`,
		"/docs/[...slug]":         `"[...slug]"`,
		"/users?id={id}&token=s3": `"{id}"`,
		"/users?a=1&id=<id>":      `"<id>"`,
	} {
		contains(t, fmt.Sprint(loadtest.Options{URL: "http://mock.test" + path, Rate: 1}.Validate()), want)
	}
}

func TestARealPathWithSuchCharactersIsSent(t *testing.T) {
	for _, path := range []string{
		"/v1/users:search", "/at/12:30", "/wiki/Talk:Go", "/emoji/:smile:", "/hosts/::1", "/ports/:8080", "/*/_search",
		"/users/%3Aid", "/users/%7Bid%7D", "/a%20b/%3Aid", `/q?filter={"id":1}`, `/q?query=up{job="a"}`, "/q?ids[]=1&to=/:id", "/q?id=%7Bid%7D",
	} {
		synctest.Test(t, func(t *testing.T) {
			var got string
			m := &mock{handle: func(conn net.Conn, req *http.Request) {
				got = req.RequestURI
				say(conn, pong)
			}}
			m.run(t.Context(), t, loadtest.Options{URL: "http://mock.test" + path, Rate: 1, Duration: time.Second})
			equal(t, "request", got, path)
		})
	}
}
