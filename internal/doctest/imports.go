package doctest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// A listed package is one entry of "go list -json".
type listed struct {
	ImportPath, Name, Dir string
	GoFiles               []string
	Standard, DepOnly     bool
}

// A catalog holds the importable packages by name, likeliest first: the
// module's own, then the standard library's, then those the module imports.
type catalog map[string][]listed

func listPackages(ctx context.Context, root string) (catalog, error) {
	out, err := goCommand(ctx, root, "list", "-e", "-deps", "-json=ImportPath,Name,Dir,GoFiles,Standard,DepOnly", "std", "./...")
	if err != nil {
		return nil, err
	}
	known := catalog{}
	for dec := json.NewDecoder(strings.NewReader(out)); dec.More(); {
		var p listed
		if err := dec.Decode(&p); err != nil {
			return nil, err
		}
		parts := strings.Split(p.ImportPath, "/")
		if p.Name != "main" && parts[0] != "vendor" && !slices.Contains(parts, "internal") {
			known[p.Name] = append(known[p.Name], p)
		}
	}
	for _, namesakes := range known {
		// Descending paths put math/rand/v2 before math/rand.
		slices.SortFunc(namesakes, func(a, b listed) int {
			return cmp.Or(a.rank()-b.rank(), cmp.Compare(b.ImportPath, a.ImportPath))
		})
	}
	return known, nil
}

func (p listed) rank() int {
	switch {
	case p.Standard:
		return 1
	case p.DepOnly:
		return 2
	}
	return 0
}

// declares reports whether p declares every one of names.
func (p listed) declares(names []string) bool {
	var all []string
	for _, name := range p.GoFiles {
		if file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(p.Dir, name), nil, 0); err == nil {
			all = append(all, topLevel(file)...)
		}
	}
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(all, name) })
}

// complete turns blocks of declarations into the files of one package.
func (c catalog) complete(blocks []string) ([]string, error) {
	const clause = "package page\n"
	var parsed []*ast.File
	var declared []string
	var faults []error
	for _, block := range blocks {
		file, err := parser.ParseFile(token.NewFileSet(), "", clause+block, 0)
		if err != nil {
			faults = append(faults, fmt.Errorf("%w\n\ta go block must be a whole file, or top-level declarations", err))
			continue
		}
		parsed = append(parsed, file)
		declared = append(declared, topLevel(file)...)
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}

	files := make([]string, len(blocks))
	for i, file := range parsed {
		header := clause
		// A block that has imports of its own must have them all.
		if len(file.Imports) == 0 {
			for name, members := range selectors(file) {
				if path := c.find(name, members); path != "" && !slices.Contains(declared, name) {
					header += fmt.Sprintf("import %q\n", path)
				}
			}
		}
		files[i] = header + blocks[i]
	}
	return files, nil
}

// find returns the import path of the likeliest package called name,
// preferring one that has all of members. It returns "" if there is none.
func (c catalog) find(name string, members []string) string {
	namesakes := c[name]
	if len(namesakes) == 0 {
		return ""
	}
	best := slices.IndexFunc(namesakes, func(p listed) bool { return len(namesakes) == 1 || p.declares(members) })
	return namesakes[max(best, 0)].ImportPath
}

// selectors maps x to each y for which file says x.y without declaring x.
// The parser's resolution of names is deprecated because it misreads the keys
// of composite literals, which does not matter here.
func selectors(file *ast.File) map[string][]string {
	used := map[string][]string{}
	for node := range ast.Preorder(file) {
		if sel, ok := node.(*ast.SelectorExpr); ok {
			if x, ok := sel.X.(*ast.Ident); ok && x.Obj == nil {
				used[x.Name] = append(used[x.Name], sel.Sel.Name)
			}
		}
	}
	return used
}

func topLevel(file *ast.File) []string {
	return slices.Collect(maps.Keys(file.Scope.Objects))
}
