package loop

import (
	"container/list"
	"context"
)

// An Emitter sends events of one type to its listeners. The zero value is ready
// to use, on one loop. Its methods are loop only.
type Emitter[T any] struct {
	listeners list.List // of *listener[T]
}

type listener[T any] struct {
	c      Context
	call   func(*Task, T)
	once   bool
	inline bool // call is Next's, which neither awaits nor panics, and so needs no task
	remove func()
}

// On calls f for each later event, until c is cancelled or off is called. The
// off function is loop only.
func (e *Emitter[T]) On(c Context, f func(*Task, T)) (off func()) {
	Of(c).mustHold("Emitter.On")
	return e.add(&listener[T]{c: c, call: f})
}

// Once is [Emitter.On] for the next event only.
func (e *Emitter[T]) Once(c Context, f func(*Task, T)) (off func()) {
	Of(c).mustHold("Emitter.Once")
	return e.add(&listener[T]{c: c, call: f, once: true})
}

// Next awaits the next event.
func (e *Emitter[T]) Next(c Context) (T, error) {
	p := newPromise[T](c, "Emitter.Next")
	if p.creator.runsOn {
		c = forWork(c) // it is an await, and so lasts as long as the task's others
	}
	ln := &listener[T]{c: c, once: true, inline: true, call: func(_ *Task, event T) { p.settle(event, nil) }}
	ln.remove = e.push(ln)
	defer ln.remove()
	return p.Await(c)
}

// Emit calls the present listeners in the order in which they were added, each as
// [Async] would: one that awaits or panics does not hold up the rest. It returns
// how many it called.
func (e *Emitter[T]) Emit(c Context, event T) int {
	caller := Of(c).mustHold("Emitter.Emit")
	present := make([]*listener[T], 0, e.listeners.Len())
	for at := e.listeners.Front(); at != nil; at = at.Next() {
		present = append(present, at.Value.(*listener[T]))
	}
	called := 0
	for _, ln := range present {
		call := ln.call
		if call == nil || ln.c.Err() != nil {
			continue
		}
		if ln.once {
			ln.remove()
		}
		called++
		if ln.inline {
			call(nil, event)
		} else {
			caller.call(newCallback(ln.c, func(t *Task) { call(t, event) }).named("listener", call))
		}
	}
	return called
}

func (e *Emitter[T]) push(ln *listener[T]) (drop func()) {
	at := e.listeners.PushBack(ln)
	return func() {
		e.listeners.Remove(at)
		ln.call = nil
	}
}

func (e *Emitter[T]) add(ln *listener[T]) (off func()) {
	l, drop := Of(ln.c), e.push(ln)
	unwatch := context.AfterFunc(ln.c, func() { l.post(turn{step: drop}) })
	ln.remove = func() {
		unwatch()
		drop()
	}
	return func() {
		l.mustHold("an Emitter's off function")
		ln.remove()
	}
}
