package vet

import (
	"cmp"
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// sites returns the places in f that lead to an effect, in the order of the source.
func (g *graph) sites(f *function, e effect) (found []site) {
	if f.adaptive && e != awaits {
		return nil
	}
	if e == blocks {
		found = slices.Clone(f.waits)
	}
	for _, edge := range f.edges {
		if t := g.through(edge.to, e, edge.at); t.found() && (e != blocks || !g.continues(f, edge)) {
			if edge.via != nil {
				t.Steps = append([]string{edge.via.Name}, t.Steps...)
			}
			found = append(found, site{edge.at.Pos(), t})
		}
	}
	slices.SortStableFunc(found, func(a, b site) int { return cmp.Compare(a.pos, b.pos) })
	return found
}

// through returns the trace to an effect that begins with running callee at n.
func (g *graph) through(callee *function, e effect, n ast.Node) trace {
	t := callee.Effects[e]
	if t.At == "" {
		t.At = g.at(n.Pos())
	} else {
		t.Steps = append([]string{callee.Name}, t.Steps...)
	}
	return t
}

// continues reports whether a call only goes on with a file, response or query that f has got
// from a blocking call. That call is the finding, and the rest must move with it.
func (g *graph) continues(f *function, e edge) bool {
	call, ok := e.at.(*ast.CallExpr)
	if !ok || e.to.Effects[blocks].At != "" {
		return false
	}
	var opened func(ast.Expr, search) bool
	opened = func(value ast.Expr, s search) bool {
		root := g.rootOf(value)
		if inner, ok := root.(*ast.CallExpr); ok {
			return slices.ContainsFunc(f.edges, func(e edge) bool { return e.at == inner && e.to.Effects[blocks].found() }) ||
				slices.ContainsFunc(inner.Args, func(arg ast.Expr) bool { return opened(arg, s) })
		}
		v := g.variable(root)
		return v != nil && g.owners[v] == f && s.first(v) &&
			slices.ContainsFunc(g.holds[v], func(held ast.Expr) bool { return opened(held, s) })
	}
	for i, list := range g.arguments(call) {
		if (i == receiver || e.via != nil && e.via.Args[i]&inline != 0) && opened(list[0], search{}) {
			return true
		}
	}
	return false
}

// spread gives each function the effects of what it runs.
func (g *graph) spread(list ...effect) {
	for changed := true; changed; {
		changed = false
		for _, f := range g.functions {
			for _, e := range list {
				if f.Effects[e].found() || e == blocks && f.answersForBlocking() {
					continue
				}
				for _, s := range g.sites(f, e) {
					if e == blocks && g.allowAt(s.pos) != nil {
						continue
					}
					f.Effects[e], changed = s.trace, true
					break
				}
			}
		}
	}
}

// answersForBlocking reports whether f is plainly loop code, so that a finding belongs in it and
// not in its callers. An ordinary helper is not: it is right to call that in a job.
func (f *function) answersForBlocking() bool {
	if f.places&onLoop == 0 {
		return false
	}
	return f.loopCaller == nil || f.places&offLoop == 0 &&
		(f.takes("app.Ctx", "loop.Task", "loop.Context") || f.parent != nil && f.parent.answersForBlocking())
}

func (g *graph) checkBlocking() {
	g.spread(blocks)
	g.closeCalls()
	g.spread(blocks)
	for _, f := range g.functions {
		for _, s := range g.sites(f, blocks) {
			finding := diagnostic(s.pos, "blocking", s.What+" blocks the loop", s.chain(f.loopChain()...), s.Fix)
			if f.answersForBlocking() {
				g.report(finding)
			} else if a := g.allowAt(s.pos); a != nil {
				a.used = a.used || f.places&onLoop != 0 || g.leavesPackage(f, result|inline, search{})
			} else if name := f.exportedAs(); name != "" && !g.library {
				g.outcome.unlessUsed = append(g.outcome.unlessUsed, pending{name, finding})
			}
		}
	}
	for _, f := range g.imported() {
		for _, u := range f.uses {
			if t := g.through(f, blocks, u.at); t.found() && u.place&onLoop != 0 {
				g.report(diagnostic(u.at.Pos(), "blocking", t.What+" blocks the loop", t.chain(), t.Fix))
			}
		}
	}
}

// exportedAs returns the fullName under which other packages get a handler that only they can place.
func (f *function) exportedAs() string {
	if f.places != exported || f.loopCaller != nil || f.isCalled() {
		return ""
	}
	for f.parent != nil {
		f = f.parent
	}
	if f.object == nil || !f.object.Exported() {
		return ""
	}
	return fullName(f.object)
}

// imported returns the functions of other packages that this one uses.
func (g *graph) imported() (list []*function) {
	for _, f := range g.declared {
		if f.body == nil {
			list = append(list, f)
		}
	}
	for _, f := range g.summaries {
		list = append(list, f)
	}
	slices.SortFunc(list, func(a, b *function) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

func (g *graph) checkLoopOnly() {
	for _, f := range slices.Concat(g.functions, g.imported()) {
		for _, u := range f.uses {
			if u.place&offLoop != 0 {
				g.checkOffLoop(f, u, loopOnly)
			}
			if u.place&job != 0 {
				g.checkOffLoop(f, u, responds)
			}
		}
	}
}

func (g *graph) checkOffLoop(f *function, u use, e effect) {
	var sites []site
	chain := []string{g.starter(u)}
	if f.body != nil && (f.object == nil || f.places&onLoop == 0) {
		sites, chain = g.sites(f, e), append(chain, f.Name)
	} else if t := g.through(f, e, u.at); t.found() { // f is right elsewhere, so the fault is here
		sites = []site{{u.at.Pos(), t}}
	}
	for _, s := range sites {
		g.report(diagnostic(s.pos, "loop-only", s.What+" is loop only, and runs off the loop here", s.chain(chain...),
			"call it on the loop: before or after the job, or through loop.Post or Loop.Do"))
	}
}

// starter names what takes a function off the loop.
func (g *graph) starter(u use) string {
	call, ok := u.at.(*ast.CallExpr)
	if !ok {
		return u.from.Name
	}
	if g.launched[call] {
		return "go statement"
	}
	if callee := typeutil.StaticCallee(g.Info, call); callee != nil {
		return g.function(callee).Name
	}
	return u.from.Name
}

// findBusyWaits finds the loops that nothing but the clock can end, and that never await.
func (g *graph) findBusyWaits() {
	for _, f := range g.functions {
		for _, loop := range f.loops {
			yields := slices.ContainsFunc(f.edges, func(e edge) bool {
				return contains(loop, e.at.Pos()) && (e.to.Effects[awaits].found() || e.to.Name == "time.Sleep" || e.to.owner != nil)
			})
			if !yields && !g.library && g.endsByClock(loop) {
				f.waits = append(f.waits, site{loop.Pos(), trace{What: "a busy-wait on the clock", At: g.at(loop.Pos()), Fix: fixSleep}})
			}
		}
	}
}

func (g *graph) endsByClock(loop *ast.ForStmt) bool {
	byClock, otherwise := loop.Cond != nil && g.asksClock(loop.Cond, loop), false
	if loop.Cond != nil && !byClock {
		return false
	}
	ast.Inspect(loop.Body, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.IfStmt:
			if g.asksClock(n.Cond, loop) && leaves(n.Body) {
				byClock = true
				return false
			}
		case *ast.ReturnStmt:
			otherwise = true
		case *ast.BranchStmt:
			otherwise = otherwise || n.Tok != token.CONTINUE
		}
		return true
	})
	return byClock && !otherwise
}

// asksClock reports whether a condition depends on the clock, and on nothing that loop changes.
func (g *graph) asksClock(condition ast.Expr, loop *ast.ForStmt) (asks bool) {
	changes := map[any]bool{}
	for n := range ast.Preorder(loop) {
		if assign, ok := n.(*ast.AssignStmt); ok && n != loop.Init {
			for _, target := range assign.Lhs {
				changes[g.object(target)] = true
			}
		}
	}
	for n := range ast.Preorder(condition) {
		switch n := n.(type) {
		case *ast.BinaryExpr:
			if n.Op == token.LAND || n.Op == token.LOR {
				return false
			}
		case *ast.Ident:
			if changes[g.ObjectOf(n)] {
				return false
			}
		case *ast.IndexExpr: // such as the head of a queue that the loop empties
			return false
		case *ast.CallExpr:
			name := g.calleeName(n)
			if !strings.HasPrefix(name, "time.") && !g.Types[n.Fun].IsType() {
				return false
			}
			asks = asks || name == "time.Now" || name == "time.Since" || name == "time.Until"
		}
	}
	return asks
}

// leaves reports whether a block ends with a jump.
func leaves(block *ast.BlockStmt) bool {
	if len(block.List) == 0 {
		return false
	}
	switch block.List[len(block.List)-1].(type) {
	case *ast.ReturnStmt, *ast.BranchStmt:
		return true
	}
	return false
}
