package vet

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// exportedFunctions returns a package's functions and methods by their localName.
func exportedFunctions(pkg *types.Package) map[string]*types.Func {
	all := map[string]*types.Func{}
	for _, name := range pkg.Scope().Names() {
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Func:
			all[name] = object
		case *types.TypeName:
			for _, t := range []types.Type{object.Type(), types.NewPointer(object.Type())} {
				for method := range types.NewMethodSet(t).Methods() {
					if fn := method.Obj().(*types.Func); object.Exported() && fn.Pkg() == pkg {
						all[localName(fn)] = fn
					}
				}
			}
		}
	}
	maps.DeleteFunc(all, func(_ string, fn *types.Func) bool { return !fn.Exported() })
	return all
}

// isCallback reports whether a caller can pass its own function in a value of type t.
func isCallback(t types.Type) bool {
	switch u := t.Underlying().(type) {
	case *types.Signature: // an option takes an unexported type, so only the framework can make one
		return !slices.ContainsFunc(slices.Collect(u.Params().Variables()), func(v *types.Var) bool {
			return namedOf(v.Type()) != nil && namedOf(v.Type()).Obj().Pkg() != nil && !namedOf(v.Type()).Obj().Exported()
		})
	case *types.Slice:
		return isCallback(u.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(u.Fields()), func(v *types.Var) bool { return v.Exported() && isCallback(v.Type()) })
	}
	return false
}

func comments(t *testing.T, p *packages.Package) map[string]string {
	all := map[string]string{}
	for _, name := range p.CompiledGoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok {
				name := fn.Name.Name
				if fn.Recv != nil {
					name = regexp.MustCompile(`\w+`).FindString(types.ExprString(fn.Recv.List[0].Type)) + "." + name
				}
				all[name] = strings.Join(strings.Fields(fn.Doc.Text()), " ")
			}
		}
	}
	return all
}

func TestTablesMatchTheCode(t *testing.T) {
	t.Parallel()
	patterns := []string{module + "..."}
	for _, r := range libraryRules {
		if !strings.Contains(r.pkg, ".") {
			patterns = append(patterns, r.pkg)
		}
	}
	listed, err := packages.Load(&packages.Config{Mode: packages.NeedName}, patterns[0])
	if err != nil {
		t.Fatal(err)
	}
	patterns[0] = module + "internal/jsonx"
	for _, p := range listed {
		if inFramework(p.PkgPath) && !within(p.PkgPath, module+"loadtest") { // that knows no loop
			patterns = append(patterns, p.PkgPath)
		}
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes | packages.NeedCompiledGoFiles}, patterns...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("the packages do not load: ", err)
	}
	for _, p := range loaded {
		functions := exportedFunctions(p.Types)
		for _, r := range slices.Concat(frameworkRules, libraryRules) {
			if r.pkg != strings.TrimPrefix(p.PkgPath, module) {
				continue
			}
			for pattern := range strings.FieldsSeq(r.patterns) {
				if !slices.ContainsFunc(slices.Collect(maps.Keys(functions)), func(name string) bool {
					matched, err := path.Match(pattern, name)
					return matched && err == nil
				}) {
					t.Errorf("%s has no %s, which a table names", p.PkgPath, pattern)
				}
			}
		}
		if inFramework(p.PkgPath) && !strings.Contains(p.PkgPath, "/internal/") { // which no program can call
			docs := comments(t, p)
			for name, fn := range functions {
				checkClassified(t, fn, docs[name])
			}
		}
	}
}

func checkClassified(t *testing.T, fn *types.Func, doc string) {
	s, _ := lookUp(fn)
	params := fn.Signature().Params()
	for i := range params.Len() {
		if isCallback(params.At(i).Type()) && s.Args[i] == 0 {
			t.Errorf("frameworkRules does not say where %s runs its argument %d, %s", s.Name, i, params.At(i).Name())
		}
	}
	for i := range s.Args {
		if i >= params.Len() {
			t.Errorf("%s has no argument %d, which frameworkRules names", s.Name, i)
		}
	}
	if strings.Contains(doc, "Loop only.") && !s.Effects[loopOnly].found() {
		t.Errorf("%s is loop only, and frameworkRules does not say so", s.Name)
	}
	if regexp.MustCompile(`(It|`+fn.Name()+`) blocks[.,]`).MatchString(doc) && !s.Effects[blocks].found() {
		t.Errorf("%s blocks, and frameworkRules does not say so", s.Name)
	}
}
