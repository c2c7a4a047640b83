package workers

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/oneloop-go/oneloop/loop"
)

// Opening a pipe or a device can block for ever, and renaming over one destroys it.
var errIrregular = errors.New("not a regular file")

// disk is narrow, since each of its jobs blocks a thread.
var disk = destination{kind: "disk", id: "the disk", limit: 64}

// ReadFile reads a regular file on the I/O pool. One of more than limit bytes fails
// with [ErrTooLarge]; zero means [DefaultLimit]. The result is the caller's to keep.
// Loop only.
func ReadFile(c loop.Context, path string, limit int64) *loop.Promise[[]byte] {
	loop.MustHold(c, "workers.ReadFile")
	return start(c, Of(loop.Of(c)).IO, disk, func(ctx context.Context) ([]byte, error) {
		f, size, err := openRegular(path)
		if err != nil {
			return nil, fileError("read", path, err)
		}
		defer f.Close()
		data, err := readAll(ctx, f, size, limit)
		return data, fileError("read", path, err)
	})
}

// DigestFile hashes a regular file of any size, a piece at a time, with a hash such
// as sha256.New makes. It runs on the CPU pool, because a wide pool of hashing
// workers would crowd out the loop. Loop only.
func DigestFile(c loop.Context, path string, newHash func() hash.Hash) *loop.Promise[[]byte] {
	return CPU(c, func(ctx context.Context) ([]byte, error) {
		f, _, err := openRegular(path)
		if err != nil {
			return nil, fileError("digest", path, err)
		}
		defer f.Close()
		h := newHash()
		if _, err := io.Copy(h, paced{ctx, f}); err != nil {
			return nil, fileError("digest", path, err)
		}
		return h.Sum(nil), nil
	})
}

// WriteFile replaces a file's contents on the I/O pool, so that a reader, or the
// machine after a crash, finds either all of the old or all of the new.
//
// A new file gets perm, less the umask. An existing one keeps its mode and, where the
// process may set them, its owner and group. A symbolic link is followed. Other hard
// links keep the old contents. The directory must be writable.
//
// The job borrows data: do not change it until the promise has settled. Of writes
// that are under way at once with the same path, the last to be called wins. Loop only.
//
// It writes a temporary file beside the target, syncs it, renames it and syncs the directory. A failure removes the
// temporary file. ACLs and extended attributes are not copied.
func WriteFile(c loop.Context, path string, data []byte, perm fs.FileMode) *loop.Promise[loop.Void] {
	loop.MustHold(c, "workers.WriteFile")
	rename, end := loop.Resource(loop.Of(c), fileWritesKey{}, newFileWrites).begin(path)
	job := valueless(func(ctx context.Context) error {
		return fileError("write", path, replace(ctx, path, data, perm, rename))
	})
	promise, ctx, settle := loop.Offload[loop.Void](c)
	submit(ctx, c, promise, Of(loop.Of(c)).IO, disk, job, func(v loop.Void, err error) {
		end()
		settle(v, err)
	})
	return promise
}

func replace(ctx context.Context, path string, data []byte, perm fs.FileMode, rename func(temp, target string) error) error {
	path, old, err := followLinks(path)
	if err != nil {
		return err
	}
	if old != nil {
		if !old.Mode().IsRegular() {
			return errIrregular
		}
		perm = 0o600 // Private until it has the old file's owner and mode.
	}

	dir, _ := filepath.Split(path)
	temp, err := os.OpenFile(dir+"."+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	err = fill(ctx, temp, data, old)
	if err == nil {
		err = rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name()) // The first failure is the one to report.
		return err
	}
	if err := syncDir(dir + "."); err != nil {
		return fmt.Errorf("replaced, but may not survive a crash: %w", err)
	}
	return nil
}

// fill writes data to f, makes it durable and closes f.
func fill(ctx context.Context, f *os.File, data []byte, old fs.FileInfo) error {
	defer f.Close()
	if _, err := io.Copy(f, cancellable{ctx, bytes.NewReader(data)}); err != nil {
		return err
	}
	if old != nil {
		keepOwner(f, old)
		if err := f.Chmod(old.Mode()); err != nil {
			return err
		}
	}
	if err := f.Sync(); err != nil {
		return err
	}
	return f.Close()
}

// followLinks returns the name that opening path would reach, and what is there, if
// anything. Unlike filepath.EvalSymlinks, it follows a link to a file yet to be made.
// No path is cleaned, since "link/.." is not the directory that holds the link.
func followLinks(path string) (string, fs.FileInfo, error) {
	for range 40 {
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return path, nil, nil
		}
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
			return path, info, err
		}
		target, err := os.Readlink(path)
		if err != nil {
			return "", nil, err
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.Split(path)
			target = dir + target
		}
		path = target
	}
	return "", nil, errors.New("too many levels of symbolic links")
}

func openRegular(path string) (f *os.File, size int64, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, errIrregular
	}
	f, err = os.Open(path)
	return f, info.Size(), err
}

// fileError names the caller's path once, in place of any temporary one.
func fileError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := err.(*fs.PathError); ok { //nolint:errorlint // A wrapped one has context to keep.
		err = inner.Err
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
