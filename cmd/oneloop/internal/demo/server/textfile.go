package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

const (
	textName  = "text-v1.txt"
	textLines = 308_352
	textLine  = "%06d While one handler reads this file on the loop, every other request has to wait its turn.\n"
)

var textSize = textLines * len(fmt.Sprintf(textLine, 0))

// A textFile is what the disk routes read. It is made on first use, and kept between runs.
// Its methods are loop only.
type textFile struct {
	cache  *cache
	flight loop.Flight[struct{}, string]
	path   string // empty until first use
}

// use calls read with the file's path. It awaits first if the file has yet to be made,
// or has been deleted, as a cache may be at any time.
func (f *textFile) use(c loop.Context, read func(path string) error) error {
	if f.path != "" {
		if err := read(f.path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	path, err := f.flight.Do(c, struct{}{}, func(t *loop.Task) (string, error) { return f.cache.provide(t, ensureText) })
	if err != nil {
		return err
	}
	f.path = path
	return read(path)
}

// ensureText writes the file into dir, unless it is there in full. The write is atomic,
// so several servers can share the folder.
func ensureText(t loop.Context, dir string) (string, error) {
	path := filepath.Join(dir, textName)
	whole, err := workers.IO(t, func(context.Context) (bool, error) {
		if info, err := os.Stat(path); err == nil && info.Size() == int64(textSize) {
			return true, nil
		}
		return false, os.MkdirAll(dir, 0o700)
	}).Await(t)
	if whole || err != nil {
		return path, err
	}
	text, err := workers.CPU(t, generateText).Await(t)
	if err != nil {
		return "", err
	}
	_, err = workers.WriteFile(t, path, text, 0o600).Await(t)
	return path, err
}

func generateText(context.Context) ([]byte, error) {
	text := make([]byte, 0, textSize)
	for i := range textLines {
		text = fmt.Appendf(text, textLine, i+1)
	}
	return text, nil
}
