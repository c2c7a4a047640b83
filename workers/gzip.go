package workers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/oneloop-go/oneloop/loop"
)

// Gzip compresses data on the CPU pool. The job borrows data: do not change it until
// the promise has settled. The result is the caller's to keep. Loop only.
func Gzip(c loop.Context, data []byte) *loop.Promise[[]byte] {
	return CPU(c, func(ctx context.Context) ([]byte, error) {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		_, err := io.Copy(w, paced{ctx, bytes.NewReader(data)})
		if err == nil {
			err = w.Close()
		}
		if err != nil {
			return nil, fmt.Errorf("workers: gzip: %w", err)
		}
		return out.Bytes(), nil
	})
}

// Gunzip decompresses data on the CPU pool. It stops with [ErrTooLarge] once the
// output passes limit bytes; zero means [DefaultLimit]. Truncated or damaged input
// gives an error and no output. Ownership is as for [Gzip]. Loop only.
func Gunzip(c loop.Context, data []byte, limit int64) *loop.Promise[[]byte] {
	return CPU(c, func(ctx context.Context) (out []byte, err error) {
		r, err := gzip.NewReader(bytes.NewReader(data))
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err == nil {
			out, err = readAll(ctx, paced{ctx, r}, 0, limit)
		}
		if err != nil {
			return nil, fmt.Errorf("workers: gunzip: %w", err)
		}
		return out, nil
	})
}
