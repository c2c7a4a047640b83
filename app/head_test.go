package app_test

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/workers"
)

// parsedHead returns a function that sends a query and header lines, and gives the request
// as its handler saw it, or nil if it was refused.
func parsedHead(t testing.TB) func(t testing.TB, query, lines string) *app.Ctx {
	seen := make(chan *app.Ctx, 1)
	client := startHandler(t, func(c *app.Ctx) error { seen <- c; return nil })
	return func(t testing.TB, query, lines string) *app.Ctx {
		t.Helper()
		res := sendVerbatim(t, client, headText(query, lines))
		if res.Status >= 400 {
			wantProblemSaying(t, res, res.Status, "")
			return nil
		}
		return <-seen
	}
}

func headText(query, lines string) string {
	return "GET /?" + query + " HTTP/1.1\r\nHost: app.test\r\n" + lines + "\r\n\r\n"
}

func TestHeadQuery(t *testing.T) {
	c := parsedHead(t)(t, "a=1&a=2&b=x+y%26z&flag&&semi=a;b&pct=100%&end=5%+&%C3%A9=%3D=", "X: y")
	want := url.Values{"a": {"1", "2"}, "b": {"x y&z"}, "flag": {""}, "semi": {"a;b"}, "pct": {"100%"}, "end": {"5% "}, "é": {"=="}}
	if got := c.QueryValues(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
	if got := c.Query("a") + c.Query("A") + c.Query("é"); got != "1==" {
		t.Errorf("got %q", got)
	}
}

func TestHeadHeaders(t *testing.T) {
	c := parsedHead(t)(t, "", "x-many: 1\r\nX-MANY:2\r\nX-Empty:\r\nX-Time: \t12:30 \r\nX-Folded: a\r\n\t b:c\r\nUser-Agent: test")
	want := http.Header{
		"Host": {"app.test"}, "X-Many": {"1", "2"}, "X-Empty": {""}, "X-Time": {"12:30"}, "X-Folded": {"a b:c"}, "User-Agent": {"test"},
	}
	if got := c.Headers(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
	if got := c.Header("X-Many") + c.Header("missing") + c.Header("host"); got != "1app.test" {
		t.Errorf("got %q", got)
	}
}

func TestHeadCookies(t *testing.T) {
	big := strings.Repeat("x", 7000)
	c := parsedHead(t)(t, "", `Cookie: a=1; a=2;b="q r"; json={"k":"é"}; pad=YQ==; bare; bare=named; quote="`+"\r\ncookie: big="+big)
	for name, want := range map[string]string{
		"a": "1", "A": "", "b": "q r", "json": `{"k":"é"}`, "pad": "YQ==", "bare": "named", "quote": `"`, "big": big, "missing": "",
	} {
		if got := c.Cookie(name); got != want {
			t.Errorf("%s is %.50q, want %.50q", name, got, want)
		}
	}
}

// A query reads as it does to package url, once what that would drop has been escaped.
func FuzzHeadQuery(f *testing.F) {
	for _, seed := range []string{"a=1&a=2&b", "=&=%&%+=%4", "a;b=%zz%41+%%41"} {
		f.Add(seed)
	}
	send := parsedHead(f)
	stray := regexp.MustCompile(`%[[:xdigit:]]{2}|[%;]`)
	f.Fuzz(func(t *testing.T, query string) {
		if len(query) > 4000 || strings.ContainsAny(query, "# \r\n") {
			t.Skip("not one query")
		}
		c := send(t, query, "X: y")
		if c == nil {
			return
		}
		want, err := url.ParseQuery(stray.ReplaceAllStringFunc(query, func(s string) string {
			if len(s) == 1 {
				return fmt.Sprintf("%%%02X", s[0])
			}
			return s
		}))
		if got := c.QueryValues(); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q, want %q (%v)", got, want, err)
		}
		for name := range want {
			if got := c.Query(name); got != want.Get(name) {
				t.Fatalf("%q is %q, want %q", name, got, want.Get(name))
			}
		}
	})
}

// Whatever both oneloop and net/http accept, they read alike.
func FuzzHeadHeaders(f *testing.F) {
	for _, seed := range []string{
		"A: 1\r\na:2", "A: x\r\n y  z\r\n\tw\r\nB:", "A: 1\nB: 2", "A : 1", "A: x\r\n \u00a0y", "A: x\r\n \r\n y",
		`Cookie: a=1; b="2"; c` + "\r\nCookie: a=3;d=",
	} {
		f.Add(seed)
	}
	send := parsedHead(f)
	framing := regexp.MustCompile(`(?i)content-length|transfer-encoding|expect|trailer|pragma|connection|(^|\n)\r?(\n|$)|^[ \t]`)
	f.Fuzz(func(t *testing.T, lines string) {
		if len(lines) > 4000 || framing.MatchString(lines) {
			t.Skip("more than headers")
		}
		c := send(t, "", lines)
		peer, err := http.ReadRequest(bufio.NewReader(strings.NewReader(headText("", lines))))
		if c == nil || err != nil {
			return
		}
		got := c.Headers()
		got.Del("Host")
		for name, values := range peer.Header {
			for i := range values {
				values[i] = strings.Trim(values[i], " \t") // an empty folded line leaves a space
			}
			if c.Header(name) != values[0] || !slices.Equal(got[name], values) {
				t.Fatalf("got %q, want %q", got, peer.Header)
			}
		}
		if len(got) != len(peer.Header) {
			t.Fatalf("got %q, want %q", got, peer.Header)
		}
		for _, line := range peer.Header["Cookie"][:min(1, len(peer.Header["Cookie"]))] {
			if cookies, err := http.ParseCookie(line); err == nil {
				for _, cookie := range cookies {
					first := cookies[slices.IndexFunc(cookies, func(o *http.Cookie) bool { return o.Name == cookie.Name })]
					if got := c.Cookie(cookie.Name); strings.TrimSpace(got) != strings.TrimSpace(first.Value) && !strings.Contains(got, `"`) {
						t.Fatalf("cookie %q is %q, want %q", cookie.Name, got, first.Value)
					}
				}
			}
		}
	})
}

func TestRequestReadsTheSameEverywhere(t *testing.T) {
	read := func(c *app.Ctx) string {
		return fmt.Sprintln(c.Proto(), c.Method(), c.Path(), c.Param("name"), c.RawQuery(), c.Query("q"), c.QueryValues(),
			c.Header("A"), c.HeaderValues("A"), c.Headers(), c.Cookie("n"), string(c.Body()), c.RemoteAddr(), c.TLS(),
			c.Route(), c.RouteIsOffLoop(), c.ID(), c.App() != nil, c.Log() != nil)
	}
	type sighting struct {
		c                *app.Ctx
		inHandler, inJob string
	}
	seen := make(chan sighting, 3)
	a, _ := wireApp(app.Config{})
	a.Post("/read/{name}", func(c *app.Ctx) error {
		inJob, err := workers.IO(c, func(context.Context) (string, error) { return read(c), nil }).Await(c)
		seen <- sighting{c, read(c), inJob}
		return err
	})
	w := wireMemory(t, apptest.Start(t, a))
	protos := []string{"HTTP/1.1", "HTTP/1.0", "HTTP/1.2"}
	for i, proto := range protos {
		w.send(fmt.Sprintf("POST /read/%d?q=%[1]d %s\r\nHost: test\r\nConnection: keep-alive\r\nA: %[1]d\r\nCookie: n=%[1]d\r\n"+
			"Content-Length: 1\r\n\r\n%[1]d", i, proto)).want(204, "")
	}
	for i, proto := range protos {
		s := <-seen
		<-s.c.Done()
		if later := read(s.c); !strings.HasPrefix(later, fmt.Sprint(proto, " POST /read/", i)) || s.inJob != later || s.inHandler != later {
			t.Errorf("in the handler: %sin a job: %safter the end: %s", s.inHandler, s.inJob, later)
		}
	}
}
