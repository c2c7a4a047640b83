package workers_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"hash"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tempFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func readFile(t *testing.T, path string, limit int64) ([]byte, error) {
	return await(t, func(c loop.Context) *loop.Promise[[]byte] { return workers.ReadFile(c, path, limit) })
}

func writeFile(t *testing.T, path, text string) error {
	_, err := await(t, func(c loop.Context) *loop.Promise[loop.Void] { return workers.WriteFile(c, path, []byte(text), 0o600) })
	return err
}

// wantAlone checks that path holds text, and that nothing else is in its directory.
func wantAlone(t *testing.T, path, text string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != text {
		t.Errorf("the file holds %.20q, %v; want %.20q", got, err, text)
	}
	if entries, err := os.ReadDir(filepath.Dir(path)); err != nil || len(entries) != 1 {
		t.Errorf("the directory holds %v, %v", entries, err)
	}
}

func TestReadFile(t *testing.T) {
	path := tempFile(t, "hello")
	for _, limit := range []int64{0, 5, math.MaxInt64} {
		if got, err := readFile(t, path, limit); err != nil || string(got) != "hello" {
			t.Errorf("limit %d: got %q, %v", limit, got, err)
		}
	}
	_, err := readFile(t, path, 4)
	wantErr(t, "a byte over", err, workers.ErrTooLarge)
	must(t, os.Truncate(path, workers.DefaultLimit+1))
	_, err = readFile(t, path, 0)
	wantErr(t, "a byte over the default", err, workers.ErrTooLarge)
	_, err = readFile(t, path+"x", 0)
	wantErr(t, "missing", err, fs.ErrNotExist)
	dir := t.TempDir()
	if _, err = readFile(t, dir, 0); err == nil || err.Error() != "read "+dir+": not a regular file" {
		t.Errorf("a directory: %v", err)
	}
}

func TestWriteFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("n", 250))
	for _, text := range []string{"a first, longer text", "second", ""} {
		must(t, writeFile(t, path, text))
		wantAlone(t, path, text)
	}
	t.Chdir(t.TempDir())
	must(t, writeFile(t, "relative", "text"))
	wantAlone(t, "relative", "text")

	missing := filepath.Join("missing", "file")
	err := writeFile(t, missing, "text")
	wantErr(t, "no directory", err, fs.ErrNotExist)
	if err != nil && !strings.HasPrefix(err.Error(), "write "+missing+": ") {
		t.Errorf("the error does not name the file: %v", err)
	}
}

type hookedHash struct {
	hash.Hash
	onWrite func(int)
}

func (h hookedHash) Write(p []byte) (int, error) {
	h.onWrite(len(p))
	return h.Hash.Write(p)
}

func TestDigestFile(t *testing.T) {
	text := strings.Repeat("0123456789", 300_000)
	path := tempFile(t, text)
	got, err := await(t, func(c loop.Context) *loop.Promise[[]byte] { return workers.DigestFile(c, path, sha256.New) })
	if want := sha256.Sum256([]byte(text)); err != nil || !bytes.Equal(got, want[:]) {
		t.Errorf("got %x, %v; want %x", got, err, want)
	}

	hashed := 0
	_, err = await(t, func(c loop.Context) *loop.Promise[[]byte] {
		c, cancel := loop.WithCancel(c)
		return workers.DigestFile(c, path, func() hash.Hash {
			return hookedHash{sha256.New(), func(n int) { hashed += n; cancel() }}
		})
	})
	wantErr(t, "cancelled midway", err, context.Canceled)
	if hashed > 1<<20 {
		t.Errorf("it went on for %d bytes", hashed)
	}
}

func TestTheLastOfOverlappingWritesWins(t *testing.T) {
	path := tempFile(t, "")
	slow := make([]byte, 8<<20)
	onLoop(t, func(c *loop.Task) {
		for _, text := range []string{"one", "two", "three"} {
			first, second := workers.WriteFile(c, path, slow, 0o600), workers.WriteFile(c, path, []byte(text), 0o600)
			must(t, loop.Join(c, first, second))
			wantAlone(t, path, text)
		}
	})
}
