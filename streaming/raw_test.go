package streaming_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
)

func TestRawOpensWithTheFirstBytesAndASafeType(t *testing.T) {
	for _, c := range []struct {
		in   streaming.Input
		want string
	}{
		{sentThenSilent(t, "", "x"), "application/octet-stream"},
		{sentThenSilent(t, "image/png", "x"), "image/png"},
		{sentThenSilent(t, "text/HTML", "x"), "application/octet-stream"},
		{sentThenSilent(t, "image/svg+xml", "x"), "application/octet-stream"},
		{streaming.File(savedAs(t, "empty", "")).As("text/html"), "text/html"},
	} {
		whileOpen(t, streaming.Raw(c.in), func(s *streaming.Stream) {
			if s.ContentType != c.want || s.Length != -1 {
				t.Errorf("got %q of length %d, want %q", s.ContentType, s.Length, c.want)
			}
		})
	}
}

func TestRawFailsWithItsInput(t *testing.T) {
	if got, err := render(t, streaming.Raw(sentThenBroken(t, "", "", "abc"))); got != "abc" || !errors.Is(err, errWire) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, size := range []int64{2, 4} {
		in := sentFrom(t, streaming.Content{Size: size}, func(loop.Context) io.Reader { return strings.NewReader("abc") })
		if _, err := render(t, streaming.Raw(in)); err == nil {
			t.Errorf("3 bytes passed for %d", size)
		}
	}
	if _, err := render(t, streaming.Raw(streaming.Input{})); err == nil {
		t.Error("the zero input was read")
	}
}

// A checksum, as of a file in a zip archive, fails only after the last byte.
func TestRawHoldsItsDeclaredEndBackUntilTheInputHasEnded(t *testing.T) {
	for name, after := range map[string]io.Reader{"a failure": iotest.ErrReader(errWire), "more bytes": strings.NewReader("d")} {
		in := sentFrom(t, streaming.Content{Size: 3}, func(loop.Context) io.Reader { return io.MultiReader(strings.NewReader("abc"), after) })
		if got, err := render(t, streaming.Raw(in)); err == nil || len(got) == 3 {
			t.Errorf("followed by %s: got %q, %v", name, got, err)
		}
	}
}
