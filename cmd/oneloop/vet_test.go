package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const vetCases = "./internal/vet/testdata/"

func TestVetExitCodes(t *testing.T) {
	t.Parallel()
	broken := t.TempDir()
	must(t, os.WriteFile(filepath.Join(broken, "go.mod"), []byte("module broken\n\ngo 1.26\n"), 0o600))
	must(t, os.WriteFile(filepath.Join(broken, "a.go"), []byte("package a\n\nvar _ = missing\n"), 0o600))
	for _, tc := range []struct {
		dir  string
		args []string
		code int
		want string
	}{
		{"../../examples/hello", nil, 0, ""},
		{vetCases + "allow", []string{"."}, 1, "time.Sleep blocks the loop: comments → time.Sleep (allow.go:"},
		{broken, nil, 2, "undefined: missing"},
		{broken, []string{"./nowhere"}, 2, "nowhere"},
		{broken, []string{"--fast"}, 2, "--fast"},
		{t.TempDir(), nil, 2, "module"},
	} {
		cmd := oneloop(t, append([]string{"vet"}, tc.args...)...)
		cmd.Dir = tc.dir
		out, _ := cmd.CombinedOutput()
		if code := cmd.ProcessState.ExitCode(); code != tc.code || !strings.Contains(string(out), tc.want) {
			t.Errorf("vet %q in %s: exit %d, want %d and %q:\n%s", tc.args, tc.dir, code, tc.code, tc.want, out)
		}
	}
}

// The go command keeps the result of a package that was checked for its importer's sake, so the
// second run is answered from what the first has left.
func TestVetAsToolOfGoVet(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	must(t, err)
	for _, tc := range [][2]string{
		{"tool", "tool → inner.Nap → time.Sleep (inner.go:"},
		{"tool/inner", "Task → Nap → time.Sleep (inner.go:"},
	} {
		cmd := exec.CommandContext(t.Context(), "go", "vet", "-vettool="+self, vetCases+tc[0])
		cmd.Env = oneloop(t).Env
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), tc[1]) {
			t.Errorf("go vet %s: %v, want a failure and %q:\n%s", tc[0], err, tc[1], out)
		}
	}
}
