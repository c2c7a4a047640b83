package app_test

import (
	"strings"
	"testing"
)

var badPatterns = map[string]string{
	"":             "must start with a slash",
	"users":        "must start with a slash",
	"GET /users":   "must start with a slash",
	"/a//b":        "two slashes",
	"/users/:id":   "write the parameter :id as {id}",
	"/files/*":     "{name...}",
	"/{rest...}/x": "{rest...} must be the last segment",
	"/{a}/{a...}":  `two parameters are named "a"`,
	"/{name}.json": "a whole segment, unlike {name}.json",
	"/{id":         "a whole segment",
	"/{}":          "the name in {}",
	"/{...}":       "the name in {...}",
	"/{id:[0-9]+}": "letters, digits",
	"/{a}-{b}":     "letters, digits",
	"/search?q=":   "read the query in the handler",
	"/100%":        "%25",
	"/a/../b":      `".." segment`,
	"/\xff":        "not UTF-8",
}

func TestPatternMistakesAreExplained(t *testing.T) {
	a := mutedApp()
	for pattern, want := range badPatterns {
		if got := panicText(func() { a.Get(pattern, sayRoute) }); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", pattern, got, want)
		}
	}
}

// A pattern is either refused with a message, or taken, and then conflicts with itself.
func FuzzPattern(f *testing.F) {
	for pattern := range badPatterns {
		f.Add(pattern)
	}
	f.Add("/a%2Fb/{user-id}/{rest...}")
	f.Fuzz(func(t *testing.T, pattern string) {
		a := mutedApp()
		add := func() { a.Get(pattern, sayRoute) }
		if refusal := panicText(add); refusal != "" {
			if !strings.HasPrefix(refusal, "app: route ") {
				t.Fatal(refusal)
			}
		} else if again := panicText(add); !strings.Contains(again, "conflicts with") {
			t.Fatalf("added twice, it gave %q", again)
		}
	})
}
