package workshop_test

import (
	"bytes"
	"testing"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/workshop"
)

func TestFindTakesNamesAsPeopleTypeThem(t *testing.T) {
	for _, name := range []string{"3", "03", " 3", "3.", "#3", "read", "03-Read", "./03-read/", `.\03-read\`, "/home/ada/ws/03-read/exercise.go"} {
		if e, err := workshop.Find(name); err != nil || e.Number() != 3 {
			t.Errorf("%q gives %q (%v), want exercise 3", name, e.Folder, err)
		}
	}
	for _, name := range []string{"", "0", "11", "-3", "259", "03-hash", "/", "exercise.go"} {
		if e, err := workshop.Find(name); err == nil {
			t.Errorf("%q gives %q, want an error", name, e.Folder)
		}
	}
}

func TestSolutionsFitTheLearnersModule(t *testing.T) {
	for _, e := range workshop.Exercises {
		if code := e.Solution(); !bytes.Contains(code, []byte("\npackage main\n")) || bytes.Contains(code, []byte("/internal/")) {
			t.Errorf("%s:\n%s", e.Folder, code)
		}
	}
}
