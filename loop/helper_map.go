package loop

import (
	"context"
	"slices"
)

// Map calls f for each item, in order, with at most limit calls unfinished at a
// time, and returns a promise of the results in the same order. The first failure
// fails it, cancels the unfinished calls and starts no more. If all succeed, work that
// they never awaited runs on. The limit must be positive. Loop only.
func Map[T, U any](c Context, items []T, limit int, f func(*Task, T) (U, error)) *Promise[[]U] {
	Of(c).mustHold("Map")
	if limit < 1 {
		panic("loop: Map needs a limit of at least 1")
	}
	items = slices.Clone(items)
	return Async(c, func(t *Task) ([]U, error) {
		calls := nest(t)
		defer calls.life.end(errEnded)

		results := make([]U, len(items))
		next := 0
		lane := func(t *Task) (err error) {
			// A lane ends when the items do or when one fails, even by a panic.
			defer func() { next = len(items) }()
			for next < len(items) && err == nil {
				i := next
				next++
				if err = cancellation(t); err == nil {
					results[i], err = f(t, items[i])
				}
			}
			return err
		}

		var lanes []Waiter
		for len(lanes) < limit && next < len(items) {
			lanes = append(lanes, Go(calls, lane))
		}
		if err := Join(t, lanes...); err != nil {
			calls.life.abort(context.Canceled)
			return nil, err
		}
		return results, nil
	})
}
