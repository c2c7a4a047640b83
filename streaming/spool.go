package streaming

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/oneloop-go/oneloop/internal/snapshot"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

// Spool awaits every row of a source, and keeps them in a temporary file until c and the jobs
// started under it have ended. So a transaction can take in an upload without waiting for its
// sender. Loop only.
//
// The sequence that it returns reads that file, so range over it in a job, as often as you like.
// An error is its last item. A job started with [loop.Detach] can range over it once after c has
// ended. So a file that nobody has read is kept until the sequence is garbage collected.
//
// Each row comes back as the source gave it, whatever its type. It is a deep copy of the row's
// memory, unexported fields included; tags and marshaling methods play no part. There are two
// exceptions to copying:
//
//   - Functions, channels and pointers to values that hold a lock, such as a *sql.DB, stay in
//     memory and come back as they are. More than 65,536 different ones are an error.
//   - A pointer to a named type that the program still holds elsewhere, such as a sentinel error,
//     comes back as the same pointer. That holds for the first 4,096 different ones of each type,
//     unless the source is [State].
func Spool[T any](c loop.Context, rows Source[T]) (iter.Seq2[T, error], error) {
	loop.MustHold(c, "streaming.Spool")
	// A task's context, unlike c, lasts as long as a job that its handler does not await.
	file, err := loop.Async(c, func(t *loop.Task) (*spoolFile, error) {
		return workers.IO(t, func(context.Context) (*spoolFile, error) { return newSpoolFile(t) }).Await(t)
	}).Await(c)
	if err != nil {
		return nil, err
	}
	codec := new(snapshot.Codec)
	size, err := snapshots(loop.Of(c), codec, rows).Copy(c, file.File).Await(c)
	if err != nil {
		go file.use()() // nobody will read it, and closing it may block
		return nil, err
	}
	return func(yield func(T, error) bool) {
		defer file.use()()
		in := bufio.NewReaderSize(io.NewSectionReader(file, 0, size), readSize)
		var data []byte
		var row, zero T
		for left := size; left > 0; left -= lengthSize + int64(len(data)) {
			var err error
			if data, err = readSnapshot(in, data); err != nil {
				yield(zero, fmt.Errorf("streaming: reading spooled rows: %w", err))
				return
			}
			row = zero
			if codec.Decode(data, &row); !yield(row, nil) {
				return
			}
		}
	}, nil
}

// lengthSize is that of the length before each snapshot.
const lengthSize = 8

// snapshots is the body of a spool's file.
func snapshots[T any](l *loop.Loop, codec *snapshot.Codec, rows Source[T]) Body {
	return encoded(rows, "", "", func() (encoder[T], error) {
		return encoder[T]{row: func(dst []byte, row *T, _ bool) ([]byte, error) {
			start := len(dst)
			handedOver := !l.Held() // the loop goes on changing its own state
			dst, err := codec.Append(append(dst, make([]byte, lengthSize)...), row, handedOver)
			if err != nil {
				return dst, fmt.Errorf("streaming: cannot spool a row of type %T: %w", *row, err)
			}
			binary.LittleEndian.PutUint64(dst[start:], uint64(len(dst)-start-lengthSize))
			return dst, nil
		}}, nil
	})
}

// readSnapshot reuses buf.
func readSnapshot(in io.Reader, buf []byte) ([]byte, error) {
	buf = slices.Grow(buf[:0], lengthSize)[:lengthSize]
	if _, err := io.ReadFull(in, buf); err != nil {
		return nil, err
	}
	size := int(binary.LittleEndian.Uint64(buf))
	buf = slices.Grow(buf[:0], size)[:size]
	_, err := io.ReadFull(in, buf)
	return buf, err
}

// A spoolFile is closed once its context has ended, it has been used, and no use is under way.
type spoolFile struct {
	*os.File
	holds atomic.Int64 // one for the context, one until the first use, and one for each use
	used  atomic.Bool
	close func()
}

// newSpoolFile makes a temporary file. Except on Windows it has no name, so not even a crash leaves
// it behind.
func newSpoolFile(ctx context.Context) (*spoolFile, error) {
	file, err := os.CreateTemp("", "oneloop-spool-")
	if err != nil {
		return nil, err
	}
	named := os.Remove(file.Name()) != nil
	f := &spoolFile{File: file, close: sync.OnceFunc(func() {
		_ = file.Close()
		if named {
			_ = os.Remove(file.Name())
		}
	})}
	f.holds.Store(2)
	runtime.AddCleanup(f, func(closeFile func()) { closeFile() }, f.close)
	context.AfterFunc(ctx, f.release)
	return f, nil
}

// use keeps the file open until done is called.
func (f *spoolFile) use() (done func()) {
	if f.used.Swap(true) { // the first use takes over the hold that was kept for it
		f.holds.Add(1)
	}
	return f.release
}

func (f *spoolFile) release() {
	if f.holds.Add(-1) == 0 {
		f.close()
	}
}
