package loop

import "container/list"

// A Lock lets one task at a time work on each key, across awaits, without
// blocking the loop. The zero value is ready to use, on one loop. It keeps nothing
// for a key that is not locked, and is not re-entrant.
type Lock[K comparable] struct {
	held map[K]*list.List // of *Promise[Void], in the order of arrival
}

// Acquire takes the lock for key, awaiting behind earlier callers if it has to.
// It fails only if c is cancelled meanwhile. Call release when done; a second
// call does nothing. Both are loop only.
func (k *Lock[K]) Acquire(c Context, key K) (release func(), err error) {
	l := Of(c)
	l.mustHold("Lock.Acquire")
	waiters, locked := k.held[key]
	if locked {
		granted := newPromise[Void](c, "Lock.Acquire")
		entry := waiters.PushBack(granted)
		if err := granted.Err(c); err != nil {
			waiters.Remove(entry)
			return nil, err
		}
	} else {
		if k.held == nil {
			k.held = map[K]*list.List{}
		}
		waiters = list.New()
		k.held[key] = waiters
	}

	released := false
	return func() {
		l.mustHold("a Lock's release function")
		switch {
		case released:
		case waiters.Len() == 0:
			delete(k.held, key)
		default:
			waiters.Remove(waiters.Front()).(*Promise[Void]).settle(Void{}, nil)
		}
		released = true
	}, nil
}
