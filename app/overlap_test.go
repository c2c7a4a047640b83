package app

import (
	"fmt"
	"testing"
)

func (x *overlapIndex) entries() int {
	n := len(x.routes)
	for _, child := range x.children {
		n += child.entries()
	}
	return n
}

func TestAddingARouteTakesTheSameWorkHoweverManyThereAre(t *testing.T) {
	for _, family := range [][]string{
		{"/r%d"},
		{"/api/v1/r%d/{id}", "/api/v1/r%d/{id}/parts", "/api/v1/r%d/files/x/{rest...}"},
		{"/r%d/list/{id}", "/{tenant}/s%d/{id}"},
		{"/{a}/{b}/r%d", "/s%d/{b}/x", "/{a}/t%d/y"},
	} {
		var rt router
		compared := 0
		for i := range 2000 {
			p, err := parsePattern(fmt.Sprintf(family[i%len(family)], i))
			if err != nil {
				t.Fatal(err)
			}
			rt.overlaps.search(p, 0, func(others []*route) bool { compared += len(others); return false })
			if err := rt.add(&route{method: "GET", pattern: p}); err != nil {
				t.Fatal(err)
			}
		}
		if n, entries := len(rt.routes), rt.overlaps.entries(); compared > n || entries > 20*n {
			t.Errorf("%v: %d routes took %d comparisons and %d entries", family, n, compared, entries)
		}
	}
}
