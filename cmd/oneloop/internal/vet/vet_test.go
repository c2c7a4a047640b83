package vet_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/vet"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestFindings reads "// want" comments as analysistest does. That package would type-check the
// framework, and SQLite with it, from source.
func TestFindings(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/*/*.go")
	must(t, err)
	var patterns []string
	for _, file := range files {
		patterns = append(patterns, "./"+filepath.Dir(file))
	}
	findings, err := vet.Check(".", nil, patterns...)
	must(t, err)
	quoted := regexp.MustCompile("`([^`]+)`")
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		for i, line := range strings.Split(string(text), "\n") {
			_, wanted, _ := strings.Cut(line, "// want ")
			for _, match := range quoted.FindAllStringSubmatch(wanted, -1) {
				found := slices.IndexFunc(findings, func(f vet.Finding) bool {
					return strings.HasSuffix(f.Position.Filename, file) && f.Position.Line == i+1 &&
						regexp.MustCompile(match[1]).MatchString(f.Message)
				})
				if found < 0 {
					t.Errorf("%s:%d: no finding matches %s", file, i+1, match[0])
				} else {
					findings = slices.Delete(findings, found, found+1)
				}
			}
		}
	}
	for _, f := range findings {
		t.Errorf("%s: unwanted finding: %s", f.Position, f.Message)
	}
}

func TestRealProgramsHaveOnlyTheBlockingRoutes(t *testing.T) {
	t.Parallel()
	findings, err := vet.Check("../../../..", nil,
		"./examples/shortener", "./examples/export", "./examples/hello", "./cmd/oneloop/internal/scaffold/starter", "./cmd/oneloop/internal/demo/server")
	must(t, err)
	var got []string
	for _, f := range findings {
		got = append(got, regexp.MustCompile(`.* blocks the loop: heavy\.(\w+) → .*`).ReplaceAllString(f.Message, "$1"))
	}
	slices.Sort(got)
	// The mixed route has a finding for each of its two hashes.
	want := []string{"cryptoBlocking", "diskBlocking", "jsonBlocking", "mixedBlocking", "mixedBlocking", "rowsBlocking", "upstreamBlocking", "waitBlocking"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
