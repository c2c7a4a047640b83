package app_test

import (
	"math"
	"testing"

	"github.com/oneloop-go/oneloop/app"
)

var writtenSizes = map[string]app.Size{
	"0": 0, "65536": 65536, "1 byte": 1, "12 Bytes": 12, "512KiB": 512 << 10, "4m": 4 << 20, "4Mi": 4 << 20, " 1.5 GiB ": 3 << 29,
	"2kB": 2000, "4.35MB": 4_350_000, "1.1KiB": 1126, "9223372036854775807": math.MaxInt64,
}

func TestSizeIsReadExactlyOrRefused(t *testing.T) {
	for text, want := range writtenSizes {
		var got app.Size
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "MiB", "-1", "4,096", "4.096", "1e-3", "0.0001k", "inf", "NaN", "4 MiBs", "4ytes", "1TB", "9999999999GiB"} {
		var got app.Size
		if err := got.UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was read as %d", text, got)
		}
	}
}

// Whatever is read as a size can be printed and read again.
func FuzzSize(f *testing.F) {
	for text := range writtenSizes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var size, again app.Size
		if size.UnmarshalText([]byte(text)) != nil {
			return
		}
		if err := again.UnmarshalText([]byte(size.String())); err != nil || again != size || size < 0 {
			t.Fatalf("%d was printed as %q and read as %d, %v", size, size, again, err)
		}
	})
}
