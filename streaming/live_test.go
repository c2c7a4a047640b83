package streaming_test

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
)

func TestLiveOpensBeforeItsInputHasBytes(t *testing.T) {
	r, w := io.Pipe()
	in := streaming.NewInput(func(loop.Context) (streaming.Content, error) { return streaming.Content{ReadCloser: r}, nil })
	whileOpen(t, streaming.Live("text/plain", in), func(s *streaming.Stream) {
		go func() {
			_, _ = io.WriteString(w, "late")
			w.Close()
		}()
		var got strings.Builder
		written := make(chan error)
		go func() { _, err := s.WriteTo(&got); written <- err }()
		if err := <-written; err != nil || got.String() != "late" || s.ContentType != "text/plain" || s.Length != -1 {
			t.Errorf("got %q, %v, from %+v", &got, err, s)
		}
	})
	if _, err := render(t, streaming.Live("", streaming.File(filepath.Join(t.TempDir(), "none")))); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}
