//go:build linux || darwin

package workers_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func TestWriteFileKeepsModeAndOwner(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	check := func(mode fs.FileMode, owner int) {
		t.Helper()
		must(t, writeFile(t, path, "text"))
		info, err := os.Stat(path)
		must(t, err)
		if uid := int(info.Sys().(*syscall.Stat_t).Uid); info.Mode() != mode || uid != owner {
			t.Errorf("got %v of user %d, want %v of user %d", info.Mode(), uid, mode, owner)
		}
	}
	owner := os.Getuid()
	check(0o600, owner)
	if os.Chown(path, 1234, 1234) == nil { // Only root may.
		owner = 1234
	}
	must(t, os.Chmod(path, 0o777))
	check(0o777, owner)
}

func TestWriteFileFollowsLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("real/inner", 0o700))
	must(t, os.Mkdir("real/data", 0o700))
	must(t, os.Symlink("real/inner", "dir"))
	must(t, os.Symlink("../data/file", "dir/link"))
	for _, text := range []string{"the link dangles", "the file exists"} {
		must(t, writeFile(t, "dir/link", text))
		wantAlone(t, "real/data/file", text)
	}
	must(t, os.Symlink("ring", "ring"))
	if err := writeFile(t, "ring", "text"); err == nil || !strings.Contains(err.Error(), "too many levels") {
		t.Errorf("a ring of links: %v", err)
	}
}

func TestAPipeIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	_, readErr := readFile(t, path, 0)
	for _, err := range []error{readErr, writeFile(t, path, "text")} {
		if err == nil || !strings.Contains(err.Error(), "not a regular file") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAFailedWriteLeavesTheOldFileAndNothingElse(t *testing.T) {
	const room = 4 << 20 // The limit binds the whole process, so it is well above the test log's size.
	path := tempFile(t, "old")
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: limit.Max}))
	err := writeFile(t, path, strings.Repeat("x", room+1))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	wantErr(t, "out of room", err, syscall.EFBIG)
	wantAlone(t, path, "old")
}

func TestAReaderNeverSeesHalfAWrite(t *testing.T) {
	texts := []string{strings.Repeat("a", 2<<20), strings.Repeat("b", 3<<20)}
	path := tempFile(t, texts[0])
	done := make(chan struct{})
	var reader sync.WaitGroup
	defer reader.Wait()
	defer close(done)
	reader.Go(func() {
		for {
			if got, err := os.ReadFile(path); string(got) != texts[0] && string(got) != texts[1] {
				t.Errorf("read %d bytes, %v", len(got), err)
				return
			}
			select {
			case <-done:
				return
			default:
			}
		}
	})
	for i := range 6 {
		must(t, writeFile(t, path, texts[i%2]))
	}
}
