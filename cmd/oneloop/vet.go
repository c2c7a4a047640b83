package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/vet"
)

type vetCommand struct {
	Packages []string `arg:"" optional:"" default:"./..." help:"As for go build (default: ./...)."`
	Tags     string   `placeholder:"LIST" help:"Build tags, with commas between them."`
}

func (v *vetCommand) Run() error {
	var flags []string
	if v.Tags != "" {
		flags = []string{"-tags=" + v.Tags}
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	findings, err := vet.Check(dir, flags, v.Packages...)
	if err != nil {
		return usageError{err}
	}
	for _, f := range findings {
		if name, err := filepath.Rel(dir, f.Position.Filename); err == nil && filepath.IsLocal(name) {
			f.Position.Filename = name
		}
		fmt.Printf("%s: %s\n", f.Position, f.Message)
	}
	if len(findings) > 0 {
		return fmt.Errorf("findings: %d; to keep code that is right, put //oneloop:allow and a reason on its line", len(findings))
	}
	return nil
}

// answerGoVet ends the process if "go vet -vettool" has started it.
func answerGoVet() {
	if !vet.IsToolCall(os.Args[1:]) {
		return
	}
	if err := vet.Tool(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(exitFailure)
	}
	os.Exit(0)
}
