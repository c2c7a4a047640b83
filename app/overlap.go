package app

// An overlapIndex finds the routes that may share a path with a new one, so that adding a route
// does not cost more as the app grows. It is a tree with a level for each segment, in which a
// literal is filed both under its text and under anyLiteral. That would double the tree at each
// level, so routes move down only when a search passes.
type overlapIndex struct {
	routes   []*route // all that lead here
	filed    int      // how many of them are in ended or in children
	ended    []*route
	children map[segment]*overlapIndex
}

// anyLiteral is a key that no segment has, since a parameter is filed without its name.
var anyLiteral = segment{parameter, "any literal"}

func (x *overlapIndex) add(r *route) { x.routes = append(x.routes, r) }

// search calls found with the routes that may overlap p, until it returns true. The segments
// before depth have led to x.
func (x *overlapIndex) search(p pattern, depth int, found func([]*route) bool) bool {
	if x == nil {
		return false
	}
	if depth < len(p) && p[depth].kind == wildcard {
		return found(x.routes)
	}
	x.file(depth)
	if depth == len(p) {
		return found(x.ended)
	}
	if rest := x.children[segment{kind: wildcard}]; rest != nil && found(rest.routes) {
		return true
	}
	key := p[depth]
	if key.kind == parameter {
		key = anyLiteral
	}
	return x.children[key].search(p, depth+1, found) || x.children[segment{kind: parameter}].search(p, depth+1, found)
}

// file moves the routes that were added since the last search one level down.
func (x *overlapIndex) file(depth int) {
	for _, r := range x.routes[x.filed:] {
		switch {
		case depth == len(r.pattern):
			x.ended = append(x.ended, r)
		case r.pattern[depth].kind == literal:
			x.child(r.pattern[depth]).add(r)
			x.child(anyLiteral).add(r)
		default:
			x.child(segment{kind: r.pattern[depth].kind}).add(r)
		}
	}
	x.filed = len(x.routes)
}

func (x *overlapIndex) child(key segment) *overlapIndex {
	if x.children == nil {
		x.children = map[segment]*overlapIndex{}
	}
	if x.children[key] == nil {
		x.children[key] = new(overlapIndex)
	}
	return x.children[key]
}
