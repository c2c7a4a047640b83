package vet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/build"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/unitchecker"
)

// IsToolCall reports whether a command line is one that "go vet -vettool" makes.
func IsToolCall(args []string) bool {
	if len(args) == 0 {
		return false
	}
	return args[0] == "-V=full" || args[0] == "-flags" || filepath.Base(args[len(args)-1]) == "vet.cfg"
}

// Tool answers such a command line. It may end the process.
func Tool(args []string) error {
	name := args[len(args)-1]
	if filepath.Ext(name) != ".cfg" {
		unitchecker.Main(Analyzer) // it describes the tool
	}
	var config unitchecker.Config
	if err := readJSON(name, &config); err != nil {
		return err
	}
	module := config.Module
	if module == nil {
		module = &analysis.Module{Path: config.ModulePath, Version: config.ModuleVersion} // Go 1.26 sets only these
	}
	u := unit{
		path: config.ImportPath, goVersion: config.GoVersion, files: config.GoFiles,
		module: *module,
		locate: func(name string) (path, file string) {
			path = cmp.Or(config.ImportMap[name], name)
			return path, config.PackageFile[path]
		},
	}
	known := map[string]*facts{}
	var findings []Finding
	if u.followed() {
		for _, file := range config.PackageVetx {
			var imported map[string]*facts
			if err := readJSON(file, &imported); err != nil {
				return err
			}
			maps.Copy(known, imported)
		}
		r, err := u.analyze(known)
		if err != nil {
			return err
		}
		findings = r.findings
	}
	if err := writeJSON(config.VetxOutput, known); err != nil {
		return err
	}
	if len(findings) == 0 || config.VetxOnly && !sharesCacheEntry(config, u) {
		return nil
	}
	return printFindings(config, findings, slices.Contains(args, "-json"))
}

// sharesCacheEntry reports whether the go command will reuse this run, which is for an importer's
// sake, when it is asked about the package itself. The findings would then be lost for good,
// so they are given now.
func sharesCacheEntry(config unitchecker.Config, u unit) bool {
	if u.module.Version != "" || strings.Contains(config.ID, " [") {
		return false
	}
	pkg, err := build.ImportDir(config.Dir, 0)
	return err == nil && len(pkg.TestGoFiles) == 0
}

func printFindings(config unitchecker.Config, findings []Finding, asJSON bool) error {
	type diagnostic struct {
		Posn    string `json:"posn"`
		End     string `json:"end"`
		Message string `json:"message"`
	}
	var list []diagnostic
	var text bytes.Buffer
	for _, f := range findings {
		list = append(list, diagnostic{f.Position.String(), f.Position.String(), f.Message})
		fmt.Fprintf(&text, "%s: %s\n", f.Position, f.Message)
	}
	if !asJSON || config.Stdout == "" {
		return errors.New(strings.TrimSpace(text.String()))
	}
	return writeJSON(config.Stdout, map[string]map[string][]diagnostic{config.ID: {Analyzer.Name: list}})
}

func readJSON(name string, v any) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	return nil
}

func writeJSON(name string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return os.WriteFile(name, append(data, '\n'), 0o600)
}
