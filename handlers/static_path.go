package handlers

import (
	"errors"
	"io/fs"
	"net/http"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/oneloop-go/oneloop/app"
)

const (
	indexFile = "index.html"
	maxLinks  = 8
	// In a Kubernetes volume, each name links into volumeLink, which links to the current version's
	// folder, such as ..2026_01_31_12_00_00.123.
	volumeLink = "..data"
)

// errNoFile is also the answer for a file that is there but not served, which is nobody's business.
var errNoFile = app.Errorf(http.StatusNotFound, "there is no such file")

// errReplaced is a file that may have been removed by a deployment while it was being looked up.
var errReplaced = errors.New("handlers: the file was replaced")

// locate returns the name that a path comes to once its symbolic links are followed. It follows
// them itself, so that every step, and not only what the client wrote, must be fit to serve.
func locate(files fs.FS, asked string) (name string, info fs.FileInfo, err error) {
	steps := strings.Split(asked, "/")
	if slices.ContainsFunc(steps, unfitStep) {
		return "", nil, fs.ErrNotExist
	}
	name = "."
	version := "" // what volumeLink leads to
	for links := 0; len(steps) > 0; {
		step := steps[0]
		steps = steps[1:]
		dots := step == "" || step == "." || step == ".." && name != "." // only in a link's target
		volume := step == volumeLink || step == version
		if !dots && !volume && unfitStep(step) {
			return "", nil, fs.ErrNotExist
		}
		next := path.Join(name, step)
		if info, err = fs.Lstat(files, next); err != nil {
			if version != "" && errors.Is(err, fs.ErrNotExist) {
				err = errReplaced
			}
			return "", nil, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			name = next
			continue
		}
		target, err := fs.ReadLink(files, next)
		if err != nil {
			return "", nil, err
		}
		target = filepath.ToSlash(target)
		if links++; links > maxLinks || path.IsAbs(target) {
			return "", nil, fs.ErrNotExist
		}
		if step == volumeLink && strings.HasPrefix(target, "..") && filepath.IsLocal(target) {
			version = target
		}
		steps = append(strings.Split(target, "/"), steps...)
	}
	if !info.IsDir() && unfitStep(path.Base(name)) {
		return "", nil, fs.ErrNotExist
	}
	return name, info, nil
}

func unfitStep(step string) bool {
	return !filepath.IsLocal(step) || step[0] == '.' || strings.Contains(step, `\`) ||
		runtime.GOOS == "windows" && strings.Contains(step, "~") // there, ENV~1 is a name for .env
}

// fileError keeps a fault of the server's, such as a failing disk, from passing for a missing file.
func fileError(err error) error {
	for _, missing := range []error{fs.ErrNotExist, fs.ErrInvalid, syscall.ENOTDIR, syscall.ENAMETOOLONG} {
		if errors.Is(err, missing) {
			return errNoFile
		}
	}
	if errors.Is(err, fs.ErrPermission) {
		return app.Errorf(http.StatusForbidden, "the server may not read this file")
	}
	return err
}
