package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/scaffold"
)

type newCommand struct {
	Dir    string `arg:"" help:"A new or empty folder."`
	Module string `placeholder:"PATH" help:"The module path (default: example.com/ and the folder's name)."`
}

func (n *newCommand) Run() error {
	if strings.TrimSpace(n.Dir) == "" {
		return usageError{errors.New(`the folder's name is empty; use "." for the current folder`)}
	}
	dir := filepath.Clean(n.Dir)
	abs, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	name := filepath.Base(abs)
	module := cmp.Or(strings.TrimSuffix(n.Module, "/"), scaffold.ModulePath(name))

	files, err := scaffold.Project(name, module)
	if err == nil {
		err = files.Write(dir)
	}
	if errors.Is(err, scaffold.ErrModulePath) || errors.Is(err, scaffold.ErrOccupied) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	fmt.Printf("Made %s in %s\n\nIn that folder, run:\n\n  go test ./...\n  go run .\n\nThen open http://127.0.0.1:8080/docs\n", module, abs)
	return nil
}
