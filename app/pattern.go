package app

import (
	"errors"
	"fmt"
	"go/token"
	"net/url"
	"slices"
	"strings"
)

// A pattern is a parsed route path: one segment for each slash.
type pattern []segment

type segment struct {
	kind segmentKind
	text string // the literal, or the parameter's name
}

// Kinds are listed from the most specific.
type segmentKind uint8

const (
	literal   segmentKind = iota
	parameter             // one segment that is not empty
	wildcard              // the rest of the path, which may be empty
)

var errNoSlash = errors.New("the pattern must start with a slash")

func parsePattern(text string) (pattern, error) {
	rest, ok := strings.CutPrefix(text, "/")
	if !ok {
		return nil, errNoSlash
	}
	parts := strings.Split(rest, "/")
	p := make(pattern, 0, len(parts))
	for i, part := range parts {
		s, err := parseSegment(part)
		last := i == len(parts)-1
		switch {
		case err != nil:
			return nil, err
		case part == "" && !last:
			return nil, errors.New("the pattern has two slashes in a row")
		case s.kind == wildcard && !last:
			return nil, fmt.Errorf("%s must be the last segment", part)
		case s.kind != literal && p.index(s.text) >= 0:
			return nil, fmt.Errorf("two parameters are named %q", s.text)
		}
		p = append(p, s)
	}
	return p, nil
}

func parseSegment(part string) (segment, error) {
	switch {
	case strings.HasPrefix(part, ":"):
		return segment{}, fmt.Errorf("write the parameter %s as {%s}", part, part[1:])
	case strings.HasPrefix(part, "*"):
		return segment{}, fmt.Errorf("write the wildcard %s as {name...}", part)
	case strings.ContainsAny(part, "?#"):
		return segment{}, errors.New("a pattern matches only the path; read the query in the handler")
	case !strings.ContainsAny(part, "{}"):
		text, err := decodeSegment(part)
		return segment{literal, text}, err
	case part[0] != '{' || part[len(part)-1] != '}':
		return segment{}, fmt.Errorf("a parameter must be a whole segment, unlike %s", part)
	}
	name, rest := strings.CutSuffix(part[1:len(part)-1], "...")
	if !token.IsIdentifier("_"+strings.ReplaceAll(name, "-", "_")) || name == "" {
		return segment{}, fmt.Errorf("the name in %s must be letters, digits, dashes or underscores", part)
	}
	if rest {
		return segment{wildcard, name}, nil
	}
	return segment{parameter, name}, nil
}

// index returns the place of the named parameter, or -1.
func (p pattern) index(name string) int {
	return slices.IndexFunc(p, func(s segment) bool { return s.kind != literal && s.text == name })
}

// An overlap says how two sets of requests, which share some, lie to each other.
type overlap struct {
	narrower bool // somewhere, the first matches less
	wider    bool // somewhere, it matches more
}

// ambiguous reports whether neither is the more specific.
func (o overlap) ambiguous() bool { return o.narrower == o.wider }

// compare reports whether some path matches both patterns, and if so how they overlap.
func (p pattern) compare(q pattern) (o overlap, overlaps bool) {
	for i := range min(len(p), len(q)) {
		a, b := p[i], q[i]
		o.narrower = o.narrower || a.kind < b.kind
		o.wider = o.wider || a.kind > b.kind
		if a.kind > b.kind {
			a, b = b, a
		}
		switch {
		case b.kind == wildcard:
			return o, true
		case b.kind == literal && a.text != b.text, b.kind == parameter && a == segment{literal, ""}:
			return o, false
		}
	}
	return o, len(p) == len(q)
}

// example returns a path that two overlapping patterns both match.
func (p pattern) example(q pattern) (path string) {
	if len(p) < len(q) {
		p, q = q, p
	}
	for i, s := range p {
		if i < len(q) && q[i].kind < s.kind {
			s = q[i]
		}
		path += "/" + url.PathEscape(s.text)
	}
	return path
}
