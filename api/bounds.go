package api

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/oneloop-go/oneloop/internal/jsonx"
)

// boundsOf tells the decoder where it may stop, because a rule will refuse what it has so far.
func (ts *types) boundsOf(s *shape, r *rules) *jsonx.Bounds {
	for _, name := range lengthRules {
		if _, replaced := ts.reasons[name]; replaced {
			return nil
		}
	}
	return boundsSet{}.of(s, r)
}

var lengthRules = []string{"max", "lte", "lt", "len", "eq"}

// A boundsSet holds the bounds that have been begun, since shapes may form cycles.
type boundsSet map[boundsKey]*jsonx.Bounds

type boundsKey struct {
	shape *shape
	rules *rules
}

func (set boundsSet) of(s *shape, r *rules) *jsonx.Bounds {
	key := boundsKey{s.target(), r}
	if b := set[key]; b != nil || key.shape.kind == leaf {
		return b
	}
	b := &jsonx.Bounds{Max: -1, Members: map[string]*jsonx.Bounds{}}
	set[key] = b
	if s = key.shape; s.kind == object {
		for _, f := range s.fields {
			b.Members[f.name] = set.of(f.shape, f.rules)
		}
		return b
	}
	if s.typ.Kind() != reflect.Array {
		b.Max = r.longest()
	}
	b.Items = set.of(s.elem, r.forItems())
	return b
}

// longest returns a length that every longer slice or map is sure to be refused for, or -1.
func (r *rules) longest() int {
	longest := -1
	if slices.ContainsFunc(r.own, func(word string) bool { return strings.Contains(word, "skip_unless") }) {
		return longest
	}
	for _, word := range r.own {
		name, param := cutRule(word)
		n, err := strconv.ParseInt(param, 0, 32) // fails if the word has alternatives
		if err == nil && n >= 0 && slices.Contains(lengthRules, name) && (longest < 0 || int(n) < longest) {
			longest = int(n)
		}
	}
	return longest
}
