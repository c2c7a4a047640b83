package streaming_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
)

func savedAs(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFile(t *testing.T) {
	for _, in := range []streaming.Input{
		streaming.File(savedAs(t, "a.ndjson", guestLines)),
		streaming.File(savedAs(t, "a.dat", guestArray)).As(asJSON),
	} {
		if got, err := guestsIn(t, in); err != nil || !reflect.DeepEqual(got, twoGuests) {
			t.Errorf("got %v, %v", got, err)
		}
	}
	_, err := guestsIn(t, streaming.File(savedAs(t, "a.json", "[")))
	if fault, ok := errors.AsType[*streaming.InputError](err); !ok || fault.FromClient {
		t.Errorf("a fault in the server's file gave %#v", err)
	}
	if _, err := guestsIn(t, streaming.File(filepath.Join(t.TempDir(), "none"))); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	if _, err := guestsIn(t, streaming.File(t.TempDir())); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("a folder gave %v", err)
	}
}

func TestFileThatChangesSize(t *testing.T) {
	const size = 1 << 20 // more than is read ahead
	for _, newSize := range []int64{size / 2, size * 2} {
		path := savedAs(t, "a.bin", strings.Repeat("x", size))
		whileOpen(t, streaming.Raw(streaming.File(path)), func(s *streaming.Stream) {
			if err := os.Truncate(path, newSize); err != nil {
				t.Error(err)
			}
			n, err := s.WriteTo(io.Discard)
			if s.Length != size || (err != nil) != (newSize < size) || n != min(size, newSize) {
				t.Errorf("resized to %d: sent %d of %d bytes, %v", newSize, n, s.Length, err)
			}
		})
	}
}

func whileOpen(t *testing.T, body streaming.Body, use func(*streaming.Stream)) {
	t.Helper()
	onLoop(t, func(c *loop.Task) {
		s, err := body.Open(c, streaming.Client{Lifetime: c})
		if err != nil {
			t.Error(err)
			return
		}
		defer s.Close()
		use(s)
	})
}
