package vet

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"runtime"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/gcexportdata"
)

// A Finding is one fault.
type Finding struct {
	Position token.Position
	Message  string
}

// A unit is a package to analyse. Its imports come from the compiler's export data, whereas the
// drivers of x/tools would type-check every dependency from source, SQLite included.
type unit struct {
	path, goVersion string
	module          analysis.Module
	files           []string
	// locate returns the package that an import names, and the file of its export data.
	locate func(name string) (path, file string)
}

// A report is what one unit has.
type report struct {
	findings   []Finding
	unlessUsed map[Finding]string // see outcome
	used       []string
}

// analyze runs Analyzer on u. It finds the facts of u's imports in known, and adds those of u.
func (u unit) analyze(known map[string]*facts) (r report, err error) {
	pass := &analysis.Pass{
		Analyzer: Analyzer,
		Fset:     token.NewFileSet(),
		Module:   &u.module,
		TypesInfo: &types.Info{
			Types:      map[ast.Expr]types.TypeAndValue{},
			Defs:       map[*ast.Ident]types.Object{},
			Uses:       map[*ast.Ident]types.Object{},
			Instances:  map[*ast.Ident]types.Instance{},
			Selections: map[*ast.SelectorExpr]*types.Selection{},
		},
		TypesSizes:        types.SizesFor("gc", runtime.GOARCH),
		ExportPackageFact: func(fact analysis.Fact) { known[u.path] = fact.(*facts) },
		ImportPackageFact: func(pkg *types.Package, fact analysis.Fact) bool {
			found, ok := known[pkg.Path()]
			if ok {
				*fact.(*facts) = *found
			}
			return ok
		},
	}
	pass.Report = func(d analysis.Diagnostic) {
		r.findings = append(r.findings, Finding{pass.Fset.Position(d.Pos), d.Message})
	}
	for _, name := range u.files {
		file, err := parser.ParseFile(pass.Fset, name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return r, err
		}
		pass.Files = append(pass.Files, file)
	}
	config := types.Config{
		Importer:  importer{u, pass.Fset, map[string]*types.Package{"unsafe": types.Unsafe}},
		GoVersion: u.goVersion,
		Sizes:     pass.TypesSizes,
	}
	if pass.Pkg, err = config.Check(u.path, pass.Fset, pass.Files, pass.TypesInfo); err != nil {
		return r, err
	}
	out, err := Analyzer.Run(pass)
	if err != nil {
		return r, err
	}
	r.used, r.unlessUsed = out.(*outcome).used, map[Finding]string{}
	for _, p := range out.(*outcome).unlessUsed {
		r.unlessUsed[Finding{pass.Fset.Position(p.Pos), p.Message}] = p.handler
	}
	return r, nil
}

type importer struct {
	unit
	fset     *token.FileSet
	packages map[string]*types.Package
}

func (im importer) Import(name string) (*types.Package, error) {
	path, export := im.locate(name)
	if pkg := im.packages[path]; pkg != nil && pkg.Complete() {
		return pkg, nil
	}
	file, err := os.Open(export)
	if err != nil {
		return nil, fmt.Errorf("open the export data of %s: %w", name, err)
	}
	defer func() { _ = file.Close() }()       // it is only read
	data, err := gcexportdata.NewReader(file) //nolint:staticcheck // it works until Go 1.29, and nothing else reads the compiler's archives
	if err != nil {
		return nil, fmt.Errorf("read the export data of %s: %w", name, err)
	}
	return gcexportdata.Read(data, im.fset, im.packages, path)
}
