package scaffold

import (
	"embed"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/mod/module"
)

// The starter is an ordinary package, so it is compiled, linted and tested with the rest.
//
//go:embed starter/*.go starter/*.tmpl
var starter embed.FS

// unused holds the requirements that only the command, the databases, the metrics or the
// framework's tests have. One that is missing here costs a line that "go mod tidy" removes.
var unused = []string{
	"github.com/HdrHistogram/", "github.com/alecthomas/", "go.uber.org/goleak", "golang.org/x/mod", "golang.org/x/term", "golang.org/x/tools",
	"github.com/jackc/", "golang.org/x/sync", "modernc.org/", "github.com/dustin/", "github.com/google/uuid", "github.com/ncruces/", "github.com/remyoudompheng/",
	"github.com/prometheus/", "github.com/beorn7/", "github.com/cespare/", "github.com/munnerz/", "google.golang.org/protobuf",
}

// Project returns a small, tested API with the given title, in a [Module] of its own.
func Project(title, modulePath string) (Files, error) {
	files, err := Module(modulePath, unused...)
	if err != nil {
		return nil, err
	}
	unversioned, _, _ := module.SplitPathVersion(modulePath)
	fill := strings.NewReplacer(`"Starter API"`, strconv.Quote(title), "{{program}}", path.Base(unversioned))
	names, err := fs.Glob(starter, "starter/*")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		data, err := starter.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files[strings.TrimSuffix(path.Base(name), ".tmpl")] = []byte(fill.Replace(string(data)))
	}
	return files, nil
}

var word = regexp.MustCompile(`[a-z0-9_]+`)

// ModulePath returns a valid module path for a folder of any name: "My API" gives
// example.com/my-api. The domain keeps a name such as "log" apart from the standard library's.
func ModulePath(folder string) string {
	modulePath := "example.com/" + strings.Join(word.FindAllString(strings.ToLower(folder), -1), "-")
	if checkPath(modulePath) != nil {
		return "example.com/api"
	}
	return modulePath
}
