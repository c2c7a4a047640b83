package vet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/packages"
)

// Check returns the findings in the packages that patterns name, as the go command reads them
// in dir with the given build flags. It fails if there are none, or if they do not compile.
func Check(dir string, buildFlags []string, patterns ...string) ([]Finding, error) {
	roots, err := load(dir, buildFlags, patterns)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	known, used, unlessUsed := map[string]*facts{}, map[string]bool{}, map[Finding]string{}
	packages.Visit(roots, func(p *packages.Package) bool { return unitOf(p).followed() }, func(p *packages.Package) {
		u := unitOf(p)
		if err != nil || !u.followed() {
			return
		}
		var r report
		if r, err = u.analyze(known); slices.Contains(roots, p) {
			findings = append(findings, r.findings...)
			maps.Copy(unlessUsed, r.unlessUsed)
		}
		for _, name := range r.used {
			used[name] = true
		}
	})
	for finding, handler := range unlessUsed {
		if !used[handler] {
			findings = append(findings, finding)
		}
	}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Position.Filename, b.Position.Filename),
			cmp.Compare(a.Position.Offset, b.Position.Offset), cmp.Compare(a.Message, b.Message))
	})
	return findings, err
}

func load(dir string, buildFlags, patterns []string) ([]*packages.Package, error) {
	roots, err := packages.Load(&packages.Config{
		Dir: dir, BuildFlags: buildFlags,
		Mode: packages.NeedName | packages.NeedCompiledGoFiles | packages.NeedImports | packages.NeedDeps |
			packages.NeedExportFile | packages.NeedModule,
	}, patterns...)
	if err != nil {
		return nil, err
	}
	if len(roots) == 0 {
		return nil, fmt.Errorf("no packages match %s", strings.Join(patterns, " "))
	}
	var faults []error
	for p := range packages.Postorder(roots) {
		for _, fault := range p.Errors {
			faults = append(faults, errors.New(strings.TrimSpace(strings.TrimPrefix(fault.Error(), "-: "))))
		}
	}
	return roots, errors.Join(faults...)
}

func unitOf(p *packages.Package) unit {
	u := unit{path: p.PkgPath, files: p.CompiledGoFiles, locate: func(name string) (path, file string) {
		if imported := p.Imports[name]; imported != nil {
			return imported.PkgPath, imported.ExportFile
		}
		return name, ""
	}}
	if p.Module != nil {
		u.module = analysis.Module{Path: p.Module.Path, Version: p.Module.Version}
		if p.Module.GoVersion != "" {
			u.goVersion = "go" + p.Module.GoVersion
		}
	}
	return u
}

func (u unit) followed() bool { return followed(u.path, u.module.Path) }
