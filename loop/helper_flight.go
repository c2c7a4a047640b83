package loop

// A Flight shares one call among the tasks that ask for the same key while it
// lasts. It is not a cache: once a call has ended, well or badly, the next task
// starts another. The zero value is ready to use, on one loop. Its methods are
// loop only.
type Flight[K comparable, V any] struct {
	calls map[K]*Promise[V]
}

// Do awaits the call for key, which it starts with f if none is under way. The
// call is detached, so a caller that is cancelled fails nobody else; give f a
// timeout of its own.
func (g *Flight[K, V]) Do(c Context, key K, f func(*Task) (V, error)) (V, error) {
	Of(c).mustHold("Flight.Do")
	return g.do(c, key, f, nil)
}

// do is Do, and passes a value to keep, if that is not nil, unless the call has been forgotten.
func (g *Flight[K, V]) do(c Context, key K, f func(*Task) (V, error), keep func(V)) (V, error) {
	p, ok := g.calls[key]
	if !ok {
		if g.calls == nil {
			g.calls = map[K]*Promise[V]{}
		}
		shared := Detach(c)
		p = newPromise[V](shared, "Flight.Do")
		g.calls[key] = p
		p.creator.call(settling(shared, p, func(t *Task) (V, error) {
			defer func() {
				if g.calls[key] == p {
					delete(g.calls, key)
				}
			}()
			value, err := f(t)
			if err == nil && keep != nil && g.calls[key] == p {
				keep(value)
			}
			return value, err
		}))
	}
	return p.Await(c)
}

// Forget makes the next [Flight.Do] for key start a new call. Tasks that already
// await the old one still get its result.
func (g *Flight[K, V]) Forget(c Context, key K) {
	Of(c).mustHold("Flight.Forget")
	delete(g.calls, key)
}
