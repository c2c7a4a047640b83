// Package workshop writes the workshop's exercises into a learner's folder, and checks them there.
//
// The starters and solutions under exercises are ordinary packages, so they are compiled and
// tested with the rest. A learner gets each starter as a program, beside a copy of package lab.
package workshop

import (
	"bytes"
	"embed"
	"fmt"
	"go/format"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/scaffold"
)

//go:embed exercises lab/*.go README.md.tmpl
var source embed.FS

const (
	modulePath = "workshop"
	labPath    = "github.com/oneloop-go/oneloop/cmd/oneloop/internal/workshop/lab"
	taskFile   = "exercise.go"
)

// An Exercise is one task of the workshop.
type Exercise struct {
	Folder string
	Title  string
	Hints  [3]string // from a nudge to nearly the answer
	lab    string    // the expression that hands the learner's function to package lab
}

// Number returns the exercise's place in [Exercises], from 1.
func (e Exercise) Number() int { return slices.Index(Exercises, e) + 1 }

// File returns the slash-separated path of the file that the learner edits.
func (e Exercise) File() string { return e.Folder + "/" + taskFile }

// Find returns the exercise that name stands for: "3", "03", "read", "03-read", or a path to
// that folder or to a file in it.
func Find(name string) (Exercise, error) {
	parts := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '/' || r == '\\' })
	if last := len(parts) - 1; last > 0 && strings.HasSuffix(parts[last], ".go") {
		parts = parts[:last]
	}
	if len(parts) > 0 {
		word := strings.Trim(parts[len(parts)-1], " #.")
		number, _ := strconv.ParseUint(word, 10, 8) // zero if it is none
		for _, e := range Exercises {
			if _, topic, _ := strings.Cut(e.Folder, "-"); word == e.Folder || word == topic || int(number) == e.Number() {
				return e, nil
			}
		}
	}
	return Exercise{}, fmt.Errorf("there is no exercise %q; give a number from 1 to %d, or a folder such as %s", name, len(Exercises), Exercises[2].Folder)
}

// Solution returns a solved version of the exercise's file.
func (e Exercise) Solution() []byte { return e.version("solution") }

// files returns the exercise as a learner first gets it.
func (e Exercise) files() scaffold.Files {
	return scaffold.Files{e.File(): e.version("starter"), e.Folder + "/main.go": e.main("Show")}
}

// version moves a starter or a solution into the learner's module.
func (e Exercise) version(kind string) []byte {
	code := embedded("exercises/" + e.Folder + "/" + kind + "/" + taskFile)
	code = bytes.Replace(code, []byte("package "+kind), []byte("package main"), 1)
	code = bytes.Replace(code, []byte(labPath), []byte(modulePath+"/lab"), 1)
	return must(format.Source(code))
}

// main returns a program that calls a method of lab.Exercise.
func (e Exercise) main(method string) []byte {
	return fmt.Appendf(nil, "package main\n\nimport \"%s/lab\"\n\n// The task is in %s. There is nothing to change here.\nfunc main() { lab.%s.%s() }\n",
		modulePath, taskFile, e.lab, method)
}

func labFiles() scaffold.Files {
	files := scaffold.Files{}
	for _, name := range must(fs.Glob(source, "lab/*.go")) {
		files[name] = embedded(name)
	}
	return files
}

func embedded(name string) []byte { return must(source.ReadFile(name)) }

// must is for work on embedded files, which can fail only if this package is wrong.
func must[T any](v T, err error) T {
	if err != nil {
		panic("workshop: " + err.Error())
	}
	return v
}
