package handlers_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
)

func TestRequestID(t *testing.T) {
	eitherSide(t, handlers.RequestID(), func(t *testing.T, a *app.App) {
		a.Get("/", func(c *app.Ctx) error { return c.Text(200, c.ID()) })
		client := apptest.Start(t, a)

		for _, sent := range []string{"Root=1-67891233-abcdef", strings.Repeat("a", 128)} {
			proxy := client.WithHeader("X-Request-Id", sent)
			res, miss := proxy.Get("/"), proxy.Get("/missing")
			if res.Body != sent || res.Header.Get("X-Request-Id") != sent ||
				apptest.JSON[app.Problem](miss).RequestID != sent || len(miss.Header["X-Request-Id"]) != 1 {
				t.Errorf("sent %q, got %v and %v", sent, res, miss)
			}
		}

		generated, used := regexp.MustCompile(`^[0-9a-f]{16}$`), map[string]bool{}
		for _, unfit := range []string{"", "two words", `a"b`, "<b>", "é", strings.Repeat("a", 129)} {
			res := client.WithHeader("X-Request-Id", unfit).Get("/")
			if id := res.Header.Get("X-Request-Id"); id != res.Body || !generated.MatchString(id) || used[id] {
				t.Errorf("sent %q, got %v with id %q", unfit, res, id)
			}
			used[res.Body] = true
		}
	})
}
