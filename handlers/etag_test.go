package handlers_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
	"github.com/oneloop-go/oneloop/streaming"
)

func TestETag(t *testing.T) {
	both := func(next app.Handler) app.Handler { return handlers.Compress()(handlers.ETag()(next)) }
	eitherSide(t, both, func(t *testing.T, a *app.App) {
		a.Handle("", "/", answerWith)
		a.Get("/other", hello)
		a.Get("/stream", func(c *app.Ctx) error {
			c.SetHeader("ETag", c.Query("tag"))
			return c.Stream(streaming.NDJSON(streaming.Seq(slices.Values([]int{1}))))
		})
		client := apptest.Start(t, a).WithHeader("Accept-Encoding", "gzip")
		has := func(tags string) *apptest.Client { return client.WithHeader("If-None-Match", tags) }

		tag := client.Get("/").Header.Get("ETag")
		for _, tags := range []string{tag, strings.TrimPrefix(tag, "W/"), `"a,b", ` + tag, "*"} {
			want(t, has(tags).Get("/"), 304, "ETag", tag, "Vary", "Accept-Encoding", "Content-Encoding", "")
		}
		want(t, has(tag).Do("HEAD", "/", nil), 304)
		want(t, has(tag).Get("/other"), 200)
		want(t, has(tag).Post("/", nil), 200, "ETag", "")
		want(t, has("*").Get("/missing"), 404, "ETag", "")
		want(t, client.Get("/?Cache-Control=no-store"), 200, "ETag", "")
		want(t, has(`W/"v1"`).Get(`/?ETag="v1"`), 304, "ETag", `W/"v1"`)
		want(t, has(`"v11"`).Get(`/?ETag="v1"`), 200)
		want(t, client.Get("/stream"), 200, "ETag", "")
		want(t, has(`"v1"`).Get(`/stream?tag="v1"`), 304)
	})
}
