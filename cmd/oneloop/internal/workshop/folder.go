package workshop

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/oneloop-go/oneloop/internal/text"
)

const (
	markerFile = "workshop.json"

	// formatVersion rises when a folder made before can no longer be checked: when an exercise's
	// signature changes, or package lab needs more of the framework than that folder has.
	formatVersion = 1
)

// ErrNoWorkshop is the failure to find a workshop's folder.
var ErrNoWorkshop = errors.New(`go to the workshop's folder, name it with --dir, or make one with "oneloop workshop init DIR"`)

// A Folder is a learner's copy of the workshop.
type Folder struct {
	Dir    string // absolute
	marker marker
}

type marker struct {
	Format  int      `json:"format"`
	Library []string `json:"library"` // go.mod, go.sum, and the files of the framework and its dependencies
}

// Open returns the workshop that is at dir or above it.
func Open(dir string) (*Folder, error) {
	start, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(start); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder: %w", start, ErrNoWorkshop)
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		if f, err := openAt(dir); !errors.Is(err, fs.ErrNotExist) {
			return f, err
		}
		if dir == filepath.Dir(dir) {
			return nil, fmt.Errorf("there is no %s in %s or above it: %w", markerFile, start, ErrNoWorkshop)
		}
	}
}

func openAt(dir string) (*Folder, error) {
	f := &Folder{Dir: dir}
	data, err := f.read(markerFile)
	if err != nil {
		return nil, err
	}
	const remedy = `run "oneloop workshop init" on a new folder, and copy your exercise.go files there`
	switch err := json.Unmarshal(data, &f.marker); {
	case f.marker.Format != 0 && f.marker.Format != formatVersion:
		return nil, fmt.Errorf("%s has format %d, and this oneloop reads format %d; use the oneloop that made it, or %s", dir, f.marker.Format, formatVersion, remedy)
	case err != nil || f.marker.Format == 0:
		return nil, fmt.Errorf("%s is damaged, or is not oneloop's; %s", f.path(markerFile), remedy)
	}
	return f, nil
}

func (f *Folder) path(name string) string { return filepath.Join(f.Dir, filepath.FromSlash(name)) }

// read returns a text file as UTF-8, with no byte-order mark.
func (f *Folder) read(name string) ([]byte, error) {
	data, err := os.ReadFile(f.path(name))
	return text.Unmark(data), err
}

func (f *Folder) has(name string) bool {
	_, err := os.Lstat(f.path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// missing returns those of the names that the folder lacks.
func (f *Folder) missing(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), f.has)
}

// goFiles lists the Go files in a folder of the workshop, if it exists. Like the go command, it
// skips names that start with "." or "_", such as an editor's lock.
func (f *Folder) goFiles(folder string) []string {
	return must(fs.Glob(os.DirFS(f.Dir), folder+"/[^._]*.go")) // only a bad pattern fails
}
