package workers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
)

// DefaultLimit is how many bytes [ReadFile], [Gunzip] and [Fetch] accept when their
// limit is not positive: 64 MiB.
const DefaultLimit = 64 << 20

// ErrTooLarge is the failure of a job whose result would exceed its size limit.
var ErrTooLarge = errors.New("too large")

// readAll reads r to its end, unless that takes more than limit bytes or ctx ends.
// The size is what r is expected to hold, or zero if that is unknown.
func readAll(ctx context.Context, r io.Reader, size, limit int64) ([]byte, error) {
	if limit <= 0 {
		limit = DefaultLimit
	}
	limit = min(limit, math.MaxInt-bytes.MinRead)
	if size <= limit {
		buf := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		n, err := buf.ReadFrom(io.LimitReader(cancellable{ctx, r}, limit+1))
		if err != nil {
			return nil, err
		}
		if n <= limit {
			return buf.Bytes(), nil
		}
	}
	return nil, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
}

// cancellable is a reader that looks at ctx at least once a mebibyte.
type cancellable struct {
	ctx context.Context
	r   io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p[:min(len(p), 1<<20)])
}

// paced is a reader whose consumer computes. It calls [Pace] at least every 64 KiB.
type paced cancellable

func (r paced) Read(p []byte) (int, error) {
	if err := Pace(r.ctx); err != nil {
		return 0, err
	}
	return r.r.Read(p[:min(len(p), 64<<10)])
}
