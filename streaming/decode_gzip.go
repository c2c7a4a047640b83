package streaming

import (
	"context"
	"io"
	"math"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
)

var gzipTypes = []string{"application/gzip", "application/x-gzip"}

// An unzipper decompresses an input's gzip files, one after another, within one limit.
type unzipper struct {
	limit, total int64

	file   Content
	packed *contextReader
	zip    gzip.Reader
	begun  bool
}

func newUnzipper(whole Content) *unzipper {
	switch {
	case whole.Limit > 0:
		return &unzipper{limit: whole.Limit}
	case whole.FromClient:
		return &unzipper{limit: 1 << 30}
	default:
		return &unzipper{limit: math.MaxInt64}
	}
}

// open returns what is inside a gzip file, and any other file as it is.
func (u *unzipper) open(ctx context.Context, file Content) Content {
	if name, ok := cutGzip(file.Name); ok || slices.Contains(gzipTypes, file.media()) {
		u.file, u.packed, u.begun = file, &contextReader{ctx: ctx, from: file}, false
		file.Name, file.ReadCloser = name, io.NopCloser(&contextReader{ctx: ctx, from: u})
	}
	return file
}

func cutGzip(name string) (_ string, found bool) {
	if ext := path.Ext(name); strings.EqualFold(ext, ".gz") {
		return strings.TrimSuffix(name, ext), true
	}
	return name, false
}

func (u *unzipper) Read(p []byte) (int, error) {
	if !u.begun {
		if u.begun = true; u.zip.Reset(u.packed) != nil {
			return 0, u.broken()
		}
	}
	n, err := u.zip.Read(p)
	if u.total += int64(n); u.total > u.limit {
		return 0, u.file.fault(http.StatusRequestEntityTooLarge, "once decompressed, the input is larger than the limit of %d bytes", u.limit)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // an error that only wraps it is a failure
		err = u.broken()
	}
	return n, err
}

func (u *unzipper) broken() error {
	return u.packed.failureOr(u.file.fault(http.StatusBadRequest, "the file is not whole, valid gzip, as its name or type says"))
}
