package app_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
)

func TestRouterPrefersTheMoreSpecific(t *testing.T) {
	a := mutedApp()
	for _, pattern := range []string{"/files/{path...}", "/users/{id}", "/users/me", "/users/{id}/posts", "/users/", "/", "/café"} {
		a.Get(pattern, sayRoute)
	}
	a.Handle("", "/{rest...}", sayRoute)
	client := apptest.Start(t, a)
	for path, want := range map[string]string{
		"/":               "GET /",
		"/users/me":       "GET /users/me",
		"/users/%6De":     "GET /users/me",
		"/users/ME":       "GET /users/{id}",
		"/users/me/posts": "GET /users/{id}/posts",
		"/users/":         "GET /users/",
		"/users":          "* /{rest...}",
		"/users//posts":   "* /{rest...}",
		"/files":          "* /{rest...}",
		"/files/":         "GET /files/{path...}",
		"/caf%C3%A9":      "GET /café",
	} {
		wantAnswer(t, client.Get(path), 200, want)
	}
	wantAnswer(t, client.Do("PURGE", "/users/me", nil), 200, "* /{rest...}")
}

func TestRouterAnswersHeadOptionsAndMisses(t *testing.T) {
	a := mutedApp()
	a.Get("/things/{id}", func(c *app.Ctx) error { return c.Text(200, "for "+c.Method()) })
	a.Delete("/things/old", sayRoute)
	a.Post("/inbox", sayRoute)
	client := apptest.Start(t, a)

	res := client.Do(http.MethodHead, "/things/1", nil)
	wantAnswer(t, res, 200, "")
	wantResponseHeader(t, res, "Content-Length", "8")

	res = client.Post("/things/old", "{}")
	wantProblemSaying(t, res, 405, "DELETE, GET, HEAD, OPTIONS")
	wantResponseHeader(t, res, "Allow", "DELETE, GET, HEAD, OPTIONS")

	res = client.Do(http.MethodOptions, "/inbox", nil)
	wantAnswer(t, res, 204, "")
	wantResponseHeader(t, res, "Allow", "OPTIONS, POST")

	wantAnswer(t, client.Do(http.MethodHead, "/inbox", nil), 405, "")
	wantProblemSaying(t, client.Get("/things/1/"), 404, "no route")
	wantProblemSaying(t, client.Do(http.MethodOptions, "/nothing", nil), 404, "no route")
}

func TestRouterConflictNamesBothRoutes(t *testing.T) {
	a := mutedApp()
	a.Get("/users/{id}/posts", sayRoute)
	got := panicText(func() { a.Group("/users").Get("/me/{tab}", sayRoute) })
	want := regexp.MustCompile(`"GET /users/me/{tab}": declared at \S+router_test.go:\d+, it conflicts with ` +
		`"GET /users/{id}/posts", declared at \S+router_test.go:\d+: both match /users/me/posts,`)
	if !want.MatchString(got) {
		t.Errorf("got %q", got)
	}
}

// A modelRoute is a route as a regular expression over "METHOD /path".
type modelRoute struct {
	method, pattern string
	path            *regexp.Regexp
	takes           map[string]bool // every request of the model's world that it matches
}

func (m modelRoute) String() string { return m.method + " " + m.pattern }

func (m modelRoute) within(other modelRoute) bool {
	for request := range m.takes {
		if !other.takes[request] {
			return false
		}
	}
	return true
}

func (m modelRoute) conflicts(other modelRoute) bool {
	for request := range m.takes {
		if other.takes[request] {
			return m.within(other) == other.within(m)
		}
	}
	return false
}

var modelMethods = []string{"GET", "HEAD", "POST", "PUT"}

// modelPaths has one more segment and one more word than any pattern, so it tells them all apart.
func modelPaths() (all []string) {
	level := []string{""}
	for range 4 {
		var next []string
		for _, path := range level {
			next = append(next, path+"/a", path+"/b", path+"/z", path+"/")
		}
		all, level = append(all, next...), next
	}
	return all
}

func randomModelRoute(rng *rand.Rand, paths []string) modelRoute {
	m := modelRoute{method: []string{"GET", "GET", "HEAD", "POST", "*"}[rng.IntN(5)], takes: map[string]bool{}}
	expression := ""
	for left := rng.IntN(3); left >= 0; left-- {
		choices := [][2]string{{"a", "a"}, {"b", "b"}, {fmt.Sprintf("{p%d}", left), "[^/]+"}}
		if left == 0 {
			choices = append(choices, [2]string{"", ""}, [2]string{"{rest...}", ".*"})
		}
		choice := choices[rng.IntN(len(choices))]
		m.pattern, expression = m.pattern+"/"+choice[0], expression+"/"+choice[1]
	}
	m.path = regexp.MustCompile("^" + expression + "$")
	for _, path := range paths {
		if !m.path.MatchString(path) {
			continue
		}
		for _, method := range modelMethods {
			if m.method == method || m.method == "*" || m.method == "GET" && method == "HEAD" {
				m.takes[method+" "+path] = true
			}
		}
	}
	return m
}

func TestRouterAgreesWithBruteForce(t *testing.T) {
	paths := modelPaths()
	example := regexp.MustCompile(`both match (\S+),`)
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 1))
			a := mutedApp()
			var routes []modelRoute
			for range 25 {
				m := randomModelRoute(rng, paths)
				refusal := panicText(func() {
					a.Handle(strings.TrimPrefix(m.method, "*"), m.pattern, func(c *app.Ctx) error {
						c.SetHeader("X-Route", c.Route())
						return nil
					})
				})
				rival := slices.IndexFunc(routes, m.conflicts)
				if (rival >= 0) != (refusal != "") {
					t.Fatalf("adding %v to %v: the model's conflict is %d, and the router said %q", m, routes, rival, refusal)
				}
				if rival < 0 {
					routes = append(routes, m)
				} else if path := example.FindStringSubmatch(refusal)[1]; !m.path.MatchString(path) || !routes[rival].path.MatchString(path) {
					t.Errorf("a wrong example: %s", refusal)
				}
			}

			client := apptest.Start(t, a)
			for range 80 {
				method, path := modelMethods[rng.IntN(4)], paths[rng.IntN(1+rng.IntN(len(paths)))]
				status, name := 404, ""
				var best *modelRoute
				for _, m := range routes {
					if m.takes[method+" "+path] && (best == nil || m.within(*best)) {
						best, status, name = &m, 204, m.String()
					} else if best == nil && m.path.MatchString(path) {
						status = 405
					}
				}
				if res := client.Do(method, path, nil); res.Status != status || res.Header.Get("X-Route") != name {
					t.Fatalf("%s %s among %v: got %d %q, want %d %q", method, path, routes, res.Status, res.Header.Get("X-Route"), status, name)
				}
			}
		})
	}
}
