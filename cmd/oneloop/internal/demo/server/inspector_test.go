package server

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
)

func TestEveryButtonHasARoute(t *testing.T) {
	client := apptest.Start(t, New(Options{Config: app.Config{LogOutput: io.Discard}, CacheDir: t.TempDir()}))
	all := buttons()
	if len(all) != 14 {
		t.Errorf("there are %d buttons for seven pairs of routes", len(all))
	}
	for _, b := range all {
		res := client.Do(http.MethodDelete, b.Path, nil) // names the route's methods, and does none of its work
		if allowed := res.Header.Get("Allow"); res.Status != http.StatusMethodNotAllowed || !strings.Contains(allowed, b.Method) {
			t.Errorf("%s %s: got %v, which allows %q", b.Method, b.Path, res, allowed)
		}
	}
	if res := client.WithHeader("X-Forwarded-For", "203.0.113.7").Get("/_loop"); res.Status != http.StatusForbidden {
		t.Errorf("a client that is not local got %v", res)
	}
}

func TestSourceIsQuotedFromTheExecutable(t *testing.T) {
	if text, err := readSource("example.com/oneloop/cmd/oneloop/internal/demo/server/heavy.go"); !strings.Contains(string(text), "// spin") {
		t.Errorf("got %.40q, %v", text, err)
	}
	if _, err := readSource("example.com/other/heavy.go"); err == nil {
		t.Error("another package's file of the same name was quoted")
	}
}
