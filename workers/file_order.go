package workers

import (
	"context"
	"os"
	"sync"
)

// fileWrites keeps a loop's writes to each path in the order of their calls. None waits for
// another: one that a later write has overtaken is discarded, as if it had landed first.
type fileWrites struct {
	mu     sync.Mutex
	byPath map[string]*pathWrites
}

type fileWritesKey struct{}

func newFileWrites() *fileWrites { return &fileWrites{byPath: map[string]*pathWrites{}} }

func (*fileWrites) Close(context.Context) error { return nil }

type pathWrites struct {
	begun, ended int // under fileWrites.mu

	renaming sync.Mutex
	landed   int // the number of the write that the file holds
}

// begin numbers a write. Its job calls rename in place of [os.Rename], and end follows in any case.
func (w *fileWrites) begin(path string) (rename func(temp, target string) error, end func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.byPath[path]
	if p == nil {
		p = new(pathWrites)
		w.byPath[path] = p
	}
	p.begun++
	number := p.begun
	rename = func(temp, target string) error {
		p.renaming.Lock()
		defer p.renaming.Unlock()
		if p.landed > number {
			return os.Remove(temp)
		}
		if err := os.Rename(temp, target); err != nil {
			return err
		}
		p.landed = number
		return nil
	}
	return rename, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if p.ended++; p.ended == p.begun {
			delete(w.byPath, path)
		}
	}
}
