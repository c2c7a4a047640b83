package streaming

import (
	"bufio"
	"context"
	"io"
	"iter"
	"math"
	"os"

	"github.com/oneloop-go/oneloop/internal/jsonx"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

// Spool awaits every row of a source, and keeps them in a temporary file until c ends. So a
// transaction can take in an upload without waiting for its sender. Loop only.
//
// The sequence that it returns reads that file, so range over it in a job, as often as you like.
// An error is its last item. Rows are kept as JSON, and lose what their JSON leaves out.
func Spool[T any](c loop.Context, rows Source[T]) (iter.Seq2[T, error], error) {
	loop.MustHold(c, "streaming.Spool")
	file, err := workers.IO(c, func(context.Context) (*os.File, error) { return tempFile(c) }).Await(c)
	if err != nil {
		return nil, err
	}
	size, err := NDJSON(rows).Copy(c, file).Await(c)
	if err != nil {
		return nil, err
	}
	return func(yield func(T, error) bool) {
		decode := jsonx.Decoder[T]()
		lines := bufio.NewScanner(io.NewSectionReader(file, 0, size))
		lines.Buffer(nil, math.MaxInt)
		// After a failed read, a Scanner still gives the part of a line that it has.
		for lines.Scan() && lines.Err() == nil {
			var row T
			if err := decode(lines.Bytes(), &row); !yield(row, err) || err != nil {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(*new(T), err)
		}
	}, nil
}

// tempFile makes a file that lasts until ctx ends. Except on Windows it has no name, so not even a
// crash leaves it behind.
func tempFile(ctx context.Context) (*os.File, error) {
	file, err := os.CreateTemp("", "oneloop-spool-")
	if err != nil {
		return nil, err
	}
	named := os.Remove(file.Name()) != nil
	context.AfterFunc(ctx, func() {
		_ = file.Close()
		if named {
			_ = os.Remove(file.Name())
		}
	})
	return file, nil
}
