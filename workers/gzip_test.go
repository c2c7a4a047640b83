package workers_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

func compress(t *testing.T, text string) []byte {
	t.Helper()
	packed, err := await(t, func(c loop.Context) *loop.Promise[[]byte] { return workers.Gzip(c, []byte(text)) })
	must(t, err)
	return packed
}

func gunzip(t *testing.T, data []byte, limit int64) ([]byte, error) {
	return await(t, func(c loop.Context) *loop.Promise[[]byte] { return workers.Gunzip(c, data, limit) })
}

func TestGzipRoundTrips(t *testing.T) {
	for _, text := range []string{"", strings.Repeat("some text ", 200_000)} {
		packed := compress(t, text)
		r, err := gzip.NewReader(bytes.NewReader(packed))
		must(t, err)
		if got, err := io.ReadAll(r); err != nil || string(got) != text || len(packed) > 100+len(text)/50 {
			t.Errorf("compress/gzip read %d bytes from %d, %v", len(got), len(packed), err)
		}
		if got, err := gunzip(t, slices.Concat(packed, packed), int64(2*len(text))); err != nil || string(got) != text+text {
			t.Errorf("two members gave %d bytes, %v", len(got), err)
		}
	}
}

func TestGunzipGivesNothingFromBadInput(t *testing.T) {
	packed := compress(t, strings.Repeat("x", 1000))
	_, err := gunzip(t, packed, 999)
	wantErr(t, "a byte over the limit", err, workers.ErrTooLarge)
	for n := range packed {
		if got, err := gunzip(t, packed[:n], 0); got != nil || err == nil {
			t.Errorf("cut to %d bytes: got %d bytes, %v", n, len(got), err)
		}
	}
	packed[len(packed)-5]++
	_, err = gunzip(t, packed, 0)
	wantErr(t, "damaged", err, gzip.ErrChecksum)
	_, err = gunzip(t, []byte("this is not gzip"), 0)
	wantErr(t, "plain text", err, gzip.ErrHeader)
}
