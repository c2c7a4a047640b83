package doctest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"go/scanner"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Compile builds the Go blocks of pages against the module at root, in one run
// of the go command. It fetches nothing beyond that module's own requirements.
// Its error locates each fault by page and line.
func Compile(ctx context.Context, root string, pages []Page) error {
	root, err := filepath.Abs(root)
	if err != nil {
		return err
	}
	known, err := listPackages(ctx, root)
	if err != nil {
		return err
	}

	var faults []error
	var packages [][]string // The source files of each.
	for _, page := range pages {
		var declarations []string
		for _, block := range page.blocks {
			source := fmt.Sprintf("//line %s:%d:1\n%s", page.path, block.line, block.text)
			if hasPackageClause(block.text) {
				packages = append(packages, []string{source})
			} else {
				declarations = append(declarations, source)
			}
		}
		files, err := known.complete(declarations)
		faults = append(faults, err)
		if len(files) > 0 {
			packages = append(packages, files)
		}
	}
	if len(packages) > 0 {
		faults = append(faults, build(ctx, root, packages))
	}
	return errors.Join(faults...)
}

func hasPackageClause(source string) bool {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), []byte(source), nil, 0)
	_, first, _ := s.Scan()
	return first == token.PACKAGE
}

// build compiles packages in a temporary module that has the requirements of
// the one at root, and that module too.
func build(ctx context.Context, root string, packages [][]string) error {
	dir, err := os.MkdirTemp("", "doctest")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return err
		}
	}
	module, err := goCommand(ctx, root, "list", "-m")
	if err != nil {
		return err
	}
	module = strings.TrimSpace(module)
	if _, err := goCommand(ctx, dir, "mod", "edit", "-module=docs", "-require="+module+"@v0.0.0", "-replace="+module+"="+root); err != nil {
		return err
	}

	// Naming the folders, unlike "./...", fails on a block that a build
	// constraint would leave out.
	args := []string{"build", "-gcflags=-e", "-o", os.DevNull}
	for i, files := range packages {
		folder := fmt.Sprintf("./p%d", i)
		args = append(args, folder)
		if err := os.Mkdir(filepath.Join(dir, folder), 0o700); err != nil {
			return err
		}
		for j, source := range files {
			if err := os.WriteFile(filepath.Join(dir, folder, fmt.Sprintf("block%03d.go", j)), []byte(source), 0o600); err != nil {
				return err
			}
		}
	}
	_, err = goCommand(ctx, dir, args...)
	return err
}

func goCommand(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOWORK=off")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &stderr)
	}
	return string(out), nil
}
