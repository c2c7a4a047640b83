package api

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/oneloop-go/oneloop/app"
)

// An operation is all that is known about one route.
type operation struct {
	types    *types
	method   string
	pattern  string // with the router's prefix
	relative string // without it

	id, summary, description string
	tags, schemes            []string
	deprecated, hidden       bool

	input     *input // nil for a plain handler
	rows      *shape // of a streamed body
	status    int
	responses map[int]response
	errors    []int
	events    []event

	download     string
	owned        bool
	routeOptions []app.RouteOption
}

// A response is an answer other than a problem. The zero value has no body.
type response struct {
	json     *shape
	rows     *shape
	media    string // of a body that has no schema
	redirect bool
}

type event struct {
	name string
	data *shape
}

const (
	jsonType    = "application/json"
	ndjsonType  = "application/x-ndjson"
	csvType     = "text/csv"
	eventsType  = "text/event-stream"
	problemType = "application/problem+json"
)

var methods = []string{"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE"}

func (r *Router) newOperation(method, pattern string, opts []Option) *operation {
	op := &operation{types: r.types, method: method, pattern: r.prefix + pattern, relative: pattern, responses: map[int]response{}}
	if !slices.Contains(methods, method) {
		op.must(fmt.Errorf("OpenAPI knows only the methods %s; add this route to the app itself", strings.Join(methods, ", ")))
	}
	for _, opt := range slices.Concat(r.options, opts) {
		opt(op)
	}
	return op
}

// succeed records the usual answer, under the status of the [Status] option if there was one.
func (op *operation) succeed(status int, answer response) {
	op.status = cmp.Or(op.status, status)
	op.responses[op.status] = answer
}

func (r *Router) add(op *operation, handler app.Handler) {
	r.group.Handle(op.method, op.relative, handler, op.routeOptions...)
	if op.hidden {
		return
	}
	for _, other := range r.operations {
		op.must(op.clash(other))
	}
	r.operations = append(r.operations, op)
}

// clash says why two routes, which the app can tell apart, cannot be in one document.
func (op *operation) clash(other *operation) error {
	name := other.method + " " + other.pattern
	alike := placeholder.ReplaceAllString(op.pattern, "{}") == placeholder.ReplaceAllString(other.pattern, "{}")
	switch {
	case op.id != "" && op.id == other.id:
		return fmt.Errorf("%q has the id %q too; give each its own", name, op.id)
	case alike && op.method == other.method:
		return fmt.Errorf("OpenAPI cannot tell it from %q; make one of them api.Hidden", name)
	case alike && op.path() != other.path():
		return fmt.Errorf("OpenAPI needs its path parameters to have the same names as those of %q; rename them", name)
	}
	return nil
}

var placeholder = regexp.MustCompile(`\{([^{}.]*)(\.\.\.)?\}`)

// path returns the pattern as OpenAPI writes it.
func (op *operation) path() string { return placeholder.ReplaceAllString(op.pattern, "{$1}") }

func (op *operation) pathNames() (names []string) {
	for _, match := range placeholder.FindAllStringSubmatch(op.pattern, -1) {
		names = append(names, match[1])
	}
	return names
}

var errNilHandler = errors.New("the handler is nil")
