package loop

import "context"

// FromCallback turns an error-first callback into a promise. It calls start at
// once, on the loop. Any goroutine may call done, now or later, and only the
// first call counts. Until then the loop counts as busy, unless c is cancelled,
// which fails the promise. Loop only.
func FromCallback[T any](c Context, start func(done func(error, T))) *Promise[T] {
	p := newPromise[T](c, "FromCallback")
	settle := expect(p, "callback")
	var zero T
	p.cancelJob = func(cause error) { settle(zero, cause) }
	work := forWork(c)
	unwatch := context.AfterFunc(work, func() { settle(zero, cancellation(work)) })
	done := func(err error, v T) {
		unwatch()
		settle(v, err)
	}
	p.creator.call(newCoroutine(c, func(*Task) error {
		start(done)
		return nil
	}, func(panicked error) {
		if panicked != nil {
			done(panicked, zero)
		}
	}).named("async", start))
	return p
}

// ToCallback calls an error-first callback, as a microtask, once p has settled.
// Loop only.
func ToCallback[T any](c Context, p *Promise[T], callback func(*Task, error, T)) {
	l := Of(c)
	l.mustHold("ToCallback")
	p.mustShare(l)
	reaction := newCallback(c, func(t *Task) { callback(t, p.err, p.value) }).runOn()
	p.subscribe(func() { l.pushMicrotask(turn{coroutine: reaction.named("callback", callback)}) })
}
