package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"

	"golang.org/x/tools/go/types/typeutil"
)

// An accessor is a call of a function that does nothing but return a path, or assign an argument to one.
type accessor struct {
	target ast.Expr // as the function has it
	path   string   // as the caller would write it
	value  ast.Expr // the argument that is assigned; nil for a getter
}

var pathRoot = regexp.MustCompile(`(^|\[)\w+`)

func (g *graph) accessor(call *ast.CallExpr) (a accessor, ok bool) {
	callee := typeutil.StaticCallee(g.Info, call)
	if callee == nil {
		return a, false
	}
	f := g.function(callee)
	if f.body == nil || len(f.body.List) != 1 {
		return a, false
	}
	given := map[string]ast.Expr{}
	for i, list := range g.arguments(call) {
		if param := f.params[i]; param != nil {
			given[param.Name] = list[0]
		}
	}
	switch s := f.body.List[0].(type) {
	case *ast.ReturnStmt:
		if len(s.Results) != 1 {
			return a, false
		}
		a.target = s.Results[0]
	case *ast.AssignStmt:
		a.target, a.value = s.Lhs[0], given[types.ExprString(s.Rhs[0])]
		if s.Tok != token.ASSIGN || a.value == nil {
			return a, false
		}
	default:
		return a, false
	}
	a.path = pathRoot.ReplaceAllStringFunc(types.ExprString(a.target), func(name string) string {
		bracket := ""
		if name[0] == '[' {
			bracket, name = "[", name[1:]
		}
		if arg := given[name]; arg != nil {
			name = types.ExprString(arg)
		}
		return bracket + name
	})
	return a, true
}
