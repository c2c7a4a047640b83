package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNewTakesNamesAsPeopleTypeThem(t *testing.T) {
	for _, tc := range []struct {
		args        []string
		dir, module string
	}{
		{[]string{"myapi"}, "myapi", "example.com/myapi"},
		{[]string{"."}, ".", "example.com/here"},
		{[]string{"./a/b/"}, "a/b", "example.com/b"},
		{[]string{"My API"}, "My API", "example.com/my-api"},
		{[]string{"x", "--module", "github.com/Ada/x/v2/"}, "x", "github.com/Ada/x/v2"},
	} {
		cmd := oneloop(t, append([]string{"new"}, tc.args...)...)
		cmd.Dir = filepath.Join(t.TempDir(), "here")
		must(t, os.Mkdir(cmd.Dir, 0o700))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", tc.args, err, out)
		}
		mod, err := os.ReadFile(filepath.Join(cmd.Dir, tc.dir, "go.mod"))
		must(t, err)
		if first, _, _ := strings.Cut(string(mod), "\n"); first != "module "+tc.module {
			t.Errorf("%q: got %q, want module %s", tc.args, first, tc.module)
		}
	}
}

func TestNewRefusesBadUsageAndChangesNothing(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "mine"), nil, 0o600))
	for _, tc := range []struct {
		args []string
		want string
	}{
		{nil, "<dir>"},
		{[]string{""}, "empty"},
		{[]string{"my", "api"}, "unexpected argument api"},
		{[]string{"."}, `already holds "mine"`},
		{[]string{"mine"}, "is a file"},
		{[]string{"x", "--module", "https://example.com/x"}, "such as github.com/you/myapi"},
	} {
		cmd := oneloop(t, append([]string{"new"}, tc.args...)...)
		cmd.Dir = dir
		out, _ := cmd.CombinedOutput()
		if code := cmd.ProcessState.ExitCode(); code != exitUsage || !strings.Contains(string(out), tc.want) {
			t.Errorf("%q: exit %d, want 2 and %q in:\n%s", tc.args, code, tc.want, out)
		}
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Errorf("the folder holds %v (%v), want only its own file", entries, err)
	}
}
