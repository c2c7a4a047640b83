package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// In a layered program a handler's package calls an interface, another implements it, and only
// the package that puts them together can tell whether the call blocks.

// An open call is a call of an interface's method whose implementation is not in sight.
type open struct {
	Method string   // its fullName
	Steps  []string // the functions that lead to it
}

// A wire is where a method is given to an interface.
type wire struct {
	method *types.Func
	pos    token.Pos
}

// wires maps the fullName of an interface's method to the methods that this package puts behind it.
type wires map[string][]wire

func (g *graph) findWires() wires {
	all := wires{}
	connect := func(to types.Type, value ast.Expr) {
		contract, ok := to.Underlying().(*types.Interface)
		from := g.TypeOf(value)
		if results, many := from.(*types.Tuple); many && results.Len() > 0 {
			from = results.At(0).Type()
		}
		if !ok || namedOf(from) == nil || types.IsInterface(from) {
			return
		}
		for abstract := range contract.Methods() {
			object, _, _ := types.LookupFieldOrMethod(from, true, abstract.Pkg(), abstract.Name())
			if method, ok := object.(*types.Func); ok {
				all[fullName(abstract)] = append(all[fullName(abstract)], wire{method.Origin(), value.Pos()})
			}
		}
	}
	for v, values := range g.holds {
		for _, value := range values {
			connect(v.Type(), value)
		}
	}
	for _, f := range g.functions {
		for _, call := range f.calls {
			if signature, ok := underlying(g.TypeOf(call.Fun)).(*types.Signature); ok {
				for i := range min(len(call.Args), signature.Params().Len()) {
					connect(signature.Params().At(i).Type(), call.Args[i])
				}
			}
		}
	}
	return all
}

// follow returns how an open call blocks, if it has one implementation here and that does.
func (g *graph) follow(call open, all wires, s search) (trace, token.Pos) {
	list := all[call.Method]
	if len(list) == 0 || !s.first(call.Method) || slices.ContainsFunc(list, func(w wire) bool { return w.method != list[0].method }) {
		return trace{}, token.NoPos
	}
	pos := slices.MinFunc(list, func(a, b wire) int { return int(a.pos - b.pos) }).pos
	f := g.function(list[0].method)
	t := f.Effects[blocks]
	for _, further := range g.opens(f) {
		if !t.found() {
			t, _ = g.follow(further, all, s)
		}
	}
	if t.At == "" {
		t.At = g.at(pos)
	}
	t.Steps = slices.Concat(call.Steps, []string{f.Name}, t.Steps)
	return t, pos
}

// opens lists the open calls that f makes, apart from those of callees that answer for their own.
func (g *graph) opens(f *function) (list []open) {
	seen := search{}
	var visit func(*function, []string)
	visit = func(f *function, steps []string) {
		for _, call := range f.Opens {
			if seen.first(call.Method) {
				list = append(list, open{call.Method, slices.Concat(steps, call.Steps)})
			}
		}
		for _, e := range f.edges {
			if !f.adaptive && !e.to.answersForBlocking() && seen.first(e.to) {
				visit(e.to, append(slices.Clip(steps), e.to.Name))
			}
		}
	}
	visit(f, nil)
	return list
}

// closeCalls gives other packages' functions the effect of what this one wires into them, and
// reports the wires that make those packages' loop code block.
func (g *graph) closeCalls() {
	all := g.findWires()
	for _, f := range g.imported() {
		for _, call := range f.Opens {
			// With no steps f is the interface's own method, and resolve has weighed that call.
			if t, _ := g.follow(call, all, search{}); t.found() && !f.Effects[blocks].found() && len(call.Steps) > 0 {
				f.Effects[blocks] = t
			}
		}
	}
	for _, pkg := range g.pass.Pkg.Imports() {
		var known facts
		g.pass.ImportPackageFact(pkg, &known)
		for _, call := range known.LoopOpens {
			if t, pos := g.follow(call, all, search{}); t.found() {
				g.report(diagnostic(pos, "blocking", t.What+" blocks the loop", t.chain(), t.Fix))
			}
		}
	}
}

// loopOpens lists the open calls of this package's loop code.
func (g *graph) loopOpens() (list []open) {
	for _, f := range slices.Concat(g.functions, g.imported()) {
		if f.answersForBlocking() || f.body == nil && f.started()&onLoop != 0 {
			for _, call := range g.opens(f) {
				list = append(list, open{call.Method, slices.Concat(f.loopChain(), call.Steps)})
			}
		}
	}
	return list
}
