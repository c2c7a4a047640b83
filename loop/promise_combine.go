package loop

import (
	"container/list"
	"errors"
	"slices"
)

// errNoPromises fails a Race or an Any that could never settle.
var errNoPromises = errors.New("loop: no promises to wait for")

// A Result is how one promise settled.
type Result[T any] struct {
	Value T
	Err   error
}

// All returns a promise of every value, in the order given. It fails as soon as
// one promise does, and neither cancels nor waits for the rest. Loop only.
func All[T any](c Context, ps ...*Promise[T]) *Promise[[]T] {
	all := newPromise[[]T](c, "All")
	values := make([]T, len(ps))
	gather(&all.cell, ps, func(i int, p *Promise[T]) {
		if values[i] = p.value; p.err != nil {
			all.fail(p.err)
		}
	}, func() { all.settle(values, nil) })
	return all
}

// Join is [All] for promises of mixed types, and awaits the outcome. After it
// has returned nil, awaiting any of them gives its value. Loop only.
func Join(c Context, ps ...Waiter) error {
	all := newPromise[Void](c, "Join")
	leave := gather(&all.cell, ps, func(_ int, p Waiter) {
		if err := p.base().err; err != nil {
			all.fail(err)
		}
	}, func() { all.settle(Void{}, nil) })
	err := all.Err(c)
	if all.current() == Pending { // c was cancelled, and nobody else has all
		leave((*cell).abandon)
	}
	return err
}

// AllSettled returns a promise of every outcome, in the order given. It never
// fails. Loop only.
func AllSettled[T any](c Context, ps ...*Promise[T]) *Promise[[]Result[T]] {
	all := newPromise[[]Result[T]](c, "AllSettled")
	results := make([]Result[T], len(ps))
	gather(&all.cell, ps, func(i int, p *Promise[T]) {
		results[i] = Result[T]{p.value, p.err}
	}, func() { all.settle(results, nil) })
	return all
}

// Race returns a promise that settles as the first of ps to settle does. It
// neither cancels nor waits for the losers, and fails if ps is empty. Loop only.
func Race[T any](c Context, ps ...*Promise[T]) *Promise[T] {
	first := newPromise[T](c, "Race")
	gather(&first.cell, ps, func(_ int, p *Promise[T]) {
		first.settle(p.value, p.err)
	}, func() { first.fail(errNoPromises) })
	return first
}

// Any returns a promise of the first value among ps. If all of them fail, it fails
// with their errors joined. Loop only.
func Any[T any](c Context, ps ...*Promise[T]) *Promise[T] {
	first := newPromise[T](c, "Any")
	errs := make([]error, len(ps))
	gather(&first.cell, ps, func(i int, p *Promise[T]) {
		if errs[i] = p.err; p.err == nil {
			first.settle(p.value, nil)
		}
	}, func() {
		if len(errs) == 0 {
			first.fail(errNoPromises)
		}
		first.fail(errors.Join(errs...))
	})
	return first
}

// gather calls each as a microtask for every promise that settles, until result
// has settled, and calls last if they all have and result still has not.
// The function that it returns unsubscribes from every promise, and visits each.
func gather[P Waiter](result *cell, ps []P, each func(int, P), last func()) (leave func(visit func(*cell))) {
	for _, p := range ps {
		p.base().mustShare(result.loop)
	}
	ps = slices.Clone(ps)
	result.sources = make([]*cell, len(ps))
	for i, p := range ps {
		result.sources[i] = p.base()
	}
	left := len(ps)
	reactions := make([]*list.Element, len(ps))
	leave = func(visit func(*cell)) {
		for i, p := range ps {
			p.base().unsubscribe(reactions[i])
			visit(p.base())
		}
	}
	for i, p := range ps {
		reactions[i] = p.base().after(func() {
			if result.current() != Pending {
				return
			}
			each(i, p)
			if left--; left == 0 && result.current() == Pending {
				last()
			}
			if result.current() != Pending {
				// A loser that lives long must not collect a reaction per race.
				leave(func(loser *cell) { loser.observed = true })
			}
		})
	}
	if len(ps) == 0 {
		last()
	}
	return leave
}
