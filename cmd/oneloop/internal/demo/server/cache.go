package server

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

// A cache is the folder of the files that are made on first use. Its methods are loop only.
type cache struct {
	dir     string
	tempDir string // used instead, and removed at shutdown, if dir cannot be written
	flight  loop.Flight[struct{}, string]
}

func newCache(a *app.App, dir string) *cache {
	if base, err := os.UserCacheDir(); dir == "" && err == nil {
		dir = filepath.Join(base, "oneloop")
	}
	c := &cache{dir: dir}
	a.OnShutdown(func(t *loop.Task) error {
		dir := c.tempDir
		_, err := workers.DoIO(t, func(context.Context) error { return os.RemoveAll(dir) }).Await(t)
		return err
	})
	return c
}

// provide returns the path that ensure gives for the first folder in which it succeeds.
func (c *cache) provide(t loop.Context, ensure func(t loop.Context, dir string) (string, error)) (string, error) {
	if c.tempDir == "" && c.dir != "" {
		if path, err := ensure(t, c.dir); err == nil || t.Err() != nil || errors.Is(err, workers.ErrOverloaded) {
			return path, err
		}
	}
	dir, err := c.flight.Do(t, struct{}{}, c.temporary) // a container often has no home, or a read-only one
	if err != nil {
		return "", err
	}
	return ensure(t, dir)
}

func (c *cache) temporary(t *loop.Task) (dir string, err error) {
	if c.tempDir == "" {
		c.tempDir, err = workers.IO(t, func(context.Context) (string, error) { return os.MkdirTemp("", "oneloop-") }).Await(t)
	}
	return c.tempDir, err
}
