package streaming

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/oneloop-go/oneloop/loop"
)

// File is the input of a regular file, up to the size that it has when it is opened. If it shrinks
// meanwhile, the reading fails. It has no type unless [Input.As] gives it one. The path is used as
// it is, so it must not be a user's text.
func File(path string) Input {
	return NewInput(func(loop.Context) (Content, error) {
		// Opening a pipe or a device can block for ever.
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return Content{}, &fs.PathError{Op: "open", Path: path, Err: errors.New("not a regular file")}
		}
		file, err := os.Open(path)
		if err != nil {
			return Content{}, err
		}
		info, err := file.Stat()
		if err != nil {
			file.Close()
			return Content{}, err
		}
		content := Content{ReadCloser: file, Name: filepath.Base(path), Size: info.Size()}
		if content.Size > 0 { // the kernel's own files claim to be empty
			content.ReadCloser = &sizedFile{file: file, left: content.Size}
		}
		return content, nil
	})
}

type sizedFile struct {
	file *os.File
	left int64
}

func (f *sizedFile) Read(p []byte) (int, error) {
	if f.left == 0 {
		return 0, io.EOF
	}
	n, err := f.file.Read(p[:min(int64(len(p)), f.left)])
	f.left -= int64(n)
	if err == io.EOF {
		err = &fs.PathError{Op: "read", Path: f.file.Name(), Err: errors.New("the file shrank while it was being read")}
	}
	return n, err
}

func (f *sizedFile) Close() error { return f.file.Close() }
