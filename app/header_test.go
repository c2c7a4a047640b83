package app_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
)

// wantResponseHeader takes a repeated header's values joined by "|".
func wantResponseHeader(t testing.TB, res *apptest.Response, name, want string) {
	t.Helper()
	if got := strings.Join(res.Header.Values(name), "|"); got != want {
		t.Errorf("%s is %q, want %q", name, got, want)
	}
}

func TestHeadersAreSetAddedAndRemoved(t *testing.T) {
	res := startHandler(t, func(c *app.Ctx) error {
		c.AddHeader("x-set", "old")
		c.SetHeader("X-Set", "new")
		c.AddHeader("Vary", "Origin")
		c.AddHeader("vary", "Cookie")
		c.SetHeader("X-Gone", "here")
		c.SetHeader("x-gone", "")
		c.SetHeader("content-type", "text/html")
		c.SetHeader("content-length", "1")
		c.SetHeader("Transfer-Encoding", "chunked")
		return c.Text(200, "<p>")
	}).Get("/")
	wantAnswer(t, res, 200, "<p>")
	for name, want := range map[string]string{
		"X-Set": "new", "Vary": "Origin|Cookie", "X-Gone": "", "Content-Type": "text/html", "Content-Length": "3", "Server": "",
	} {
		wantResponseHeader(t, res, name, want)
	}
}

func TestHeadersCannotBeForged(t *testing.T) {
	client := startHandler(t, func(c *app.Ctx) error {
		c.SetHeader(c.Query("name"), c.Query("value"))
		return c.Bytes(200, c.Query("value"), []byte("body"))
	})
	res := client.Get("/?name=X-Echo&value=a%0D%0AX-Forged:%00b%7F%0A%0Ac")
	wantAnswer(t, res, 200, "body")
	wantResponseHeader(t, res, "X-Forged", "")
	wantResponseHeader(t, res, "X-Echo", "a  X-Forged: b   c")
	wantResponseHeader(t, res, "Content-Type", "a  X-Forged: b   c")
	for _, name := range []string{"", "a:b", "a%0D%0Ab", "a+b", "%C3%A9"} {
		wantProblemSaying(t, client.Get("/?value=x&name="+name), 500, "")
	}
}

func TestSetCookieHasSafeDefaultsAndLosesNothing(t *testing.T) {
	client := startHandler(t, func(c *app.Ctx) error {
		_ = c.SetCookie(http.Cookie{Name: "theme", Value: "dark", Path: "/app", SameSite: http.SameSiteStrictMode})
		return c.SetCookie(http.Cookie{Name: "word", Value: c.Query("v"), HttpOnly: true})
	})
	const theme = "theme=dark; Path=/app; SameSite=Strict"
	wantResponseHeader(t, client.Get("/?v=a+b"), "Set-Cookie", theme+`|word="a b"; Path=/; HttpOnly; SameSite=Lax`)
	for _, value := range []string{"a%3BDomain=example.com", "a%0D%0Ab", "%C3%A9"} {
		res := client.Get("/?v=" + value)
		wantProblemSaying(t, res, 500, "")
		wantResponseHeader(t, res, "Set-Cookie", theme)
	}
}
