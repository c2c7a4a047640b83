package streaming

import (
	"context"
	"iter"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

// A Source is a sequence of rows. Making one does no work: each reading opens what it needs,
// and closes that exactly once, however it ends. One over a request body can be read once.
type Source[T any] struct {
	// run calls put and then f.pace for each row, and stops at the first error of either. put
	// never blocks. It may keep a copy of *row, so nothing that a row refers to can be reused.
	run func(f *flow, put func(row *T) error) error
}

// Generate is the source of what produce puts. It runs off the loop and may block, and must
// return once ctx ends or put fails. Each row is handed over: do not change what it refers to.
// Call put from one goroutine at a time, and only until produce returns.
func Generate[T any](produce func(ctx context.Context, put func(T) error) error) Source[T] {
	return Source[T]{func(f *flow, put func(*T) error) error {
		var slot T
		var failed error // kept, in case produce drops it
		err := produce(f, func(row T) error {
			if slot = row; failed == nil {
				if failed = put(&slot); failed == nil {
					failed = f.pace(0)
				}
			}
			return failed
		})
		if failed != nil {
			return failed
		}
		return err
	}}
}

// Seq is the source of what rows yields. It runs off the loop, so what it ranges over must not
// change meanwhile; for that, see [State]. If it can fail, or waits for long, use [Generate].
func Seq[T any](rows iter.Seq[T]) Source[T] {
	return Generate(func(_ context.Context, put func(T) error) error {
		for row := range rows {
			if err := put(row); err != nil {
				return err
			}
		}
		return nil
	})
}

// stateTurn is how long State keeps the loop at a time.
const stateTurn = 500 * time.Microsecond

// State is the source of rows that belong to the loop. They are read, mapped, filtered and
// encoded on the loop, half a millisecond at a time. Other tasks run in between, so each row is
// whole, but together they are no snapshot.
func State[T any](rows iter.Seq[T]) Source[T] {
	return Source[T]{func(f *flow, put func(*T) error) error {
		return loop.Of(f).Do(f.Context, func(t *loop.Task) error {
			var slot T
			began := time.Now()
			for slot = range rows {
				if err := put(&slot); err != nil {
					return err
				}
				if !f.out.full(0) && time.Since(began) < stateTurn {
					continue
				}
				_, err := wait(t, func(ctx context.Context) (loop.Void, error) { return loop.Void{}, f.out.drain(ctx) })
				if err != nil {
					return err
				}
				began = time.Now()
			}
			return nil
		})
	}}
}

// Map converts each row. An error ends the source. The function runs where the source does: off
// the loop, except after [State].
func Map[T, U any](rows Source[T], convert func(T) (U, error)) Source[U] {
	return Source[U]{func(f *flow, put func(*U) error) error {
		var slot U
		return rows.run(f, func(row *T) (err error) {
			if slot, err = convert(*row); err != nil {
				return err
			}
			return put(&slot)
		})
	}}
}

// Filter keeps the rows for which keep returns true. It runs where the function of [Map] does.
func (s Source[T]) Filter(keep func(T) bool) Source[T] {
	return Source[T]{func(f *flow, put func(*T) error) error {
		return s.run(f, func(row *T) error {
			if !keep(*row) {
				return nil
			}
			return put(row)
		})
	}}
}

const batchRows = 1000

// Batches reads the source, and yields its rows up to 1,000 at a time, or fewer if they are slow
// to come. A batch from [Query] or [Decode] also ends at about 1 MiB.
//
// Each batch is the caller's to keep. A failure is yielded last, with a nil batch.
// Leaving the range early, or the end of c, cancels the source but does not wait for it, so its
// functions may still be running.
//
// On the loop it awaits each batch, so other tasks run in between. Off the loop, as in a job,
// it blocks.
func (s Source[T]) Batches(c loop.Context) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		rows := newPipe[T](batchRows)
		defer start(c, rows, func(f *flow) error {
			return s.run(f, func(row *T) error { rows.add(*row); return nil })
		})()
		for size := 0; ; {
			batch, err := wait(c, func(ctx context.Context) ([]T, error) { return rows.take(ctx, make([]T, 0, size)) })
			if err != nil {
				yield(nil, err)
			}
			if size = len(batch); size == 0 || !yield(batch, nil) {
				return
			}
		}
	}
}
