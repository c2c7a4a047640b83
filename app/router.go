package app

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// The router is a tree with a level for each path segment. It does not change once the
// app has started.
type router struct {
	tree    node
	routes  []*route
	literal map[string][]*route // by path, those that need no walk of the tree

	overlaps overlapIndex // only until the app starts

	unmatched *route // answers 404, 405 and OPTIONS, under the app's middleware
	malformed *route // answers what is not HTTP
}

type node struct {
	literals  map[string]*node
	parameter *node
	wildcard  *node
	routes    []*route // that end here; one for each method
}

func (rt *router) init(a *App) {
	rt.unmatched = &route{group: &a.root, name: "unmatched"}
	rt.unmatched.configure(rt.answerUnmatched, nil)
	rt.malformed = &route{group: &a.root, name: "malformed"}
	rt.malformed.configure(rt.answerUnmatched, []RouteOption{OffLoop(), SkipMiddleware()})
}

func (rt *router) add(r *route) error {
	conflicts := func(other *route) bool { return conflict(r, other) }
	if rt.overlaps.search(r.pattern, 0, func(others []*route) bool { return slices.ContainsFunc(others, conflicts) }) {
		other := rt.routes[slices.IndexFunc(rt.routes, conflicts)] // the earliest
		return fmt.Errorf("declared at %s, it conflicts with %q, declared at %s: both match %s, and neither is more specific",
			r.declared, other.name, other.declared, r.pattern.example(other.pattern))
	}
	rt.overlaps.add(r)
	n := &rt.tree
	for _, s := range r.pattern {
		n = n.child(s)
	}
	n.routes = append(n.routes, r)
	rt.routes = append(rt.routes, r)
	return nil
}

func conflict(a, b *route) bool {
	o, overlaps := a.pattern.compare(b.pattern)
	switch {
	case a.method == b.method:
	case takes(b.method, a.method):
		o.narrower = true
	case takes(a.method, b.method):
		o.wider = true
	default:
		return false
	}
	return overlaps && o.ambiguous()
}

// takes reports whether a route for one method also answers another.
func takes(route, request string) bool {
	return route == "" || route == http.MethodGet && request == http.MethodHead
}

func (n *node) child(s segment) *node {
	if s.kind == literal {
		if n.literals == nil {
			n.literals = map[string]*node{}
		}
		if n.literals[s.text] == nil {
			n.literals[s.text] = new(node)
		}
		return n.literals[s.text]
	}
	slot := &n.parameter
	if s.kind == wildcard {
		slot = &n.wildcard
	}
	if *slot == nil {
		*slot = new(node)
	}
	return *slot
}

func (rt *router) compile() {
	rt.literal, rt.overlaps = map[string][]*route{}, overlapIndex{}
	rt.unmatched.compile()
	rt.malformed.compile()
	for _, r := range rt.routes {
		r.compile()
		if _, path, _ := strings.Cut(r.name, " "); checkPath(path) == nil && rt.find(r.method, path) == r {
			rt.literal[path] = append(rt.literal[path], r)
		}
	}
}

// match returns a request's route, which may be rt.unmatched, and what is wrong with its path.
func (rt *router) match(method, path string) (_ *route, refusal error) {
	for _, r := range rt.literal[path] { // a short cut, if the path is spelt as it was declared
		if r.method == method {
			return r, nil
		}
	}
	if err := checkPath(path); err != nil {
		return rt.unmatched, &Error{Status: http.StatusBadRequest, Detail: err.Error()}
	}
	return cmp.Or(rt.find(method, path), rt.unmatched), nil
}

// find returns the most specific route for a request whose path checkPath has passed,
// or nil.
func (rt *router) find(method, path string) (found *route) {
	if path == wholeServer {
		return nil
	}
	rt.tree.visit(path, func(n *node) bool {
		for _, r := range n.routes {
			if r.method == method {
				found = r
				break
			}
			if takes(r.method, method) && (found == nil || found.method == "") {
				found = r
			}
		}
		return found != nil
	})
	return found
}

// visit calls done with each node that matches path, the most specific first, until it
// returns true.
func (n *node) visit(path string, done func(*node) bool) bool {
	if n == nil {
		return false
	}
	if path == "" {
		return done(n)
	}
	first, rest := cutSegment(path)
	return n.literals[unescape(first)].visit(rest, done) ||
		first != "" && n.parameter.visit(rest, done) ||
		n.wildcard.visit("", done)
}

// answerUnmatched is the handler for requests that no route takes.
func (rt *router) answerUnmatched(c *Ctx) error {
	if c.req.head.Path() == wholeServer {
		if c.Method() != http.MethodOptions {
			return Errorf(http.StatusBadRequest, "%v", errNotAPath)
		}
		return c.Status(http.StatusNoContent)
	}
	var allowed []string
	rt.tree.visit(c.req.head.Path(), func(n *node) bool {
		for _, r := range n.routes {
			if allowed = append(allowed, r.method); r.method == http.MethodGet {
				allowed = append(allowed, http.MethodHead)
			}
		}
		return false
	})
	if len(allowed) == 0 {
		return Errorf(http.StatusNotFound, "no route has this path")
	}
	allowed = append(allowed, http.MethodOptions)
	slices.Sort(allowed)
	allow := strings.Join(slices.Compact(allowed), ", ")
	c.SetHeader("Allow", allow)
	if c.Method() == http.MethodOptions {
		return c.Status(http.StatusNoContent)
	}
	return Errorf(http.StatusMethodNotAllowed, "this path allows only %s", allow)
}
