// Package lab runs the workshop's exercises: it serves an exercise's handler, plays its clients,
// and plays the slow disk, hasher or database that the handler depends on.
//
// A check holds such a dependency still and looks at what else can happen meanwhile. It rests on
// order and counts, and uses time only to give up on a hang.
//
// "oneloop workshop check" uses its own copy of this package, so editing it changes no verdict.
package lab

import (
	"errors"
	"fmt"
	"os"
	"path"
	"reflect"
	"runtime"
	"time"
)

// An Exercise is a learner's function, with the ways to judge it and to watch it.
type Exercise struct {
	dir         string // of that function's source
	check, show func(*session)
}

func exercise(f any, check, show func(*session)) Exercise {
	pc := reflect.ValueOf(f).Pointer()
	file, _ := runtime.FuncForPC(pc).FileLine(pc)
	return Exercise{path.Dir(file), check, show}
}

// Check returns nil if the exercise is solved, and otherwise says what went wrong and where.
func (e Exercise) Check() error {
	return newSession(e.dir, time.Second).run(e.check)
}

// Judge saves the result of [Exercise.Check] in the file that the program's argument names.
// An empty file means solved.
func (e Exercise) Judge() {
	var verdict []byte
	if err := e.Check(); err != nil {
		verdict = []byte(err.Error())
	}
	exitOn(os.WriteFile(os.Args[1], verdict, 0o600))
}

// Show runs the exercise with slow dependencies, and prints what happens when.
func (e Exercise) Show() {
	s := newSession(e.dir, 100*time.Millisecond)
	s.showing = true
	exitOn(s.run(e.show))
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// errChecked is what a dependency returns once the check has no more use for it.
var errChecked = errors.New("the check is over")
