package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/alecthomas/kong"
)

func TestEachSuspectHasItsOwnMethodHeadersAndBody(t *testing.T) {
	var c commands
	parsed, err := kong.Must(&c, kong.Vars{"scenarios": ""}).Parse([]string{
		"freeze", "-H", "All: 1", "--suspect", "/a,b", "-XPUT", "-H", "A: 1, 2", "--probe", "p", "--suspect=/c", "-d", "x,y", "-d", "",
	})
	must(t, err)
	suspects, err := c.Freeze.suspects(parsed)
	must(t, err)
	const want = `[{"/a,b" "PUT" ["All: 1" "A: 1, 2"] []} {"/c" "" ["All: 1"] ["x,y" ""]}]`
	if got := fmt.Sprintf("%q", suspects); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFailingTargetIsNoPass(t *testing.T) {
	srv := httptest.NewServer(http.NotFoundHandler())
	defer srv.Close()
	exitsWith(t, exitFailure, "probes failed (status 404)", "freeze", "--duration", "1s", "--probe", srv.URL, "--suspect", "/x")
}
