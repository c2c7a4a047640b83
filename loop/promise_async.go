package loop

// Async runs f at once, up to its first await, and returns a promise of its
// result. It does not make f run in parallel: f is on the loop, and blocking in
// it blocks everyone. Loop only.
func Async[T any](c Context, f func(*Task) (T, error)) *Promise[T] {
	return async(c, f, f)
}

// async is Async for an f that wraps the user's own function, after which a trace names it.
func async[T any](c Context, own any, f func(*Task) (T, error)) *Promise[T] {
	p := newPromise[T](c, "Async")
	p.creator.call(settling(c, p, f).named("async", own))
	return p
}

// Go is [Async] for a function that returns only an error. Loop only.
func Go(c Context, f func(*Task) error) *Promise[Void] {
	Of(c).mustHold("Go")
	return async(c, f, func(t *Task) (Void, error) { return Void{}, f(t) })
}

// settling prepares a task whose result settles p.
func settling[T any](c Context, p *Promise[T], f func(*Task) (T, error)) *coroutine {
	p.runOn()
	var value T
	return newCoroutine(c, func(t *Task) (err error) {
		value, err = f(t)
		return err
	}, func(err error) { p.settle(value, err) }).settles(&p.cell)
}

// Then runs f as a microtask once p is fulfilled, and returns a promise of f's
// result. If p fails, f is skipped and the new promise fails too. f may await. It
// runs even if c has been cancelled by then, which it can see in its Task. Loop
// only.
func Then[T, U any](c Context, p *Promise[T], f func(*Task, T) (U, error)) *Promise[U] {
	next := newPromise[U](c, "Then")
	next.follow(&p.cell)
	p.subscribe(func() {
		if p.err != nil {
			p.loop.pushMicrotask(turn{step: func() { next.fail(p.err) }})
			return
		}
		react(c, next, "then", f, func(t *Task) (U, error) { return f(t, p.value) })
	})
	return next
}

// Catch runs f as a microtask once p has failed, and returns a promise of f's
// result. If p is fulfilled, f is skipped and the new promise has p's value. In
// all else it is like [Then]. Loop only.
func Catch[T any](c Context, p *Promise[T], f func(*Task, error) (T, error)) *Promise[T] {
	next := newPromise[T](c, "Catch")
	next.follow(&p.cell)
	p.subscribe(func() {
		if p.err == nil {
			p.loop.pushMicrotask(turn{step: func() { next.settle(p.value, nil) }})
			return
		}
		react(c, next, "catch", f, func(t *Task) (T, error) { return f(t, p.err) })
	})
	return next
}

// react queues f as a microtask whose result settles next. Kind and own name it in a trace.
//
// A reaction that awaits is, in JavaScript, an async callback: it returns a
// promise, which next takes one more microtask to hear from. Taking the same step
// keeps the order the same as Node's.
func react[T any](c Context, next *Promise[T], kind string, own any, f func(*Task) (T, error)) {
	l := next.loop
	awaited := false
	var value T
	reaction := newCoroutine(c, func(t *Task) (err error) {
		value, err = f(t)
		return err
	}, func(err error) {
		if awaited {
			l.pushMicrotask(turn{step: func() { next.settle(value, err) }})
		} else {
			next.settle(value, err)
		}
	})
	reaction.extras().onSuspend = func() { awaited = true }
	l.pushMicrotask(turn{coroutine: reaction.settles(&next.cell).named(kind, own)})
}

// follow makes p the promise of a reaction to source.
func (p *cell) follow(source *cell) {
	source.mustShare(p.loop)
	p.sources = []*cell{source}
	p.runOn()
}

func (p *cell) mustShare(l *Loop) {
	if p.loop != l {
		panic("loop: the promise belongs to another loop")
	}
}
