package loop

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	defaultMaxBatch      = 500
	defaultLoaderTimeout = 10 * time.Second
)

// ErrNotFound is what [Loader.Load] returns for a key that Fetch left out of its map.
var ErrNotFound = errors.New("loop: key not found")

// A Loader gathers the keys that tasks ask for, and fetches them in batches, one batch at a time.
// Keys that are asked for in one turn and its microtasks share a batch. Keys that are asked for
// during a fetch go into a later one, so a task always sees what it wrote before it asked. Nothing
// is cached.
//
// Use it on one loop, and set its fields before the first call. Its methods are loop only.
type Loader[K comparable, V any] struct {
	// Fetch returns the values of those keys that exist. It runs on the loop, and gets at least
	// one key and no duplicates. Its error or panic fails every key of the batch.
	//
	// It is detached, and works for many callers, so put all that selects a value, such as a
	// tenant, in the key. It must not call its own Loader, which would wait for it.
	Fetch func(t *Task, keys []K) (map[K]V, error)
	// MaxBatch is the most keys that one Fetch gets; the rest go into later ones. Zero means 500.
	MaxBatch int
	// Timeout is how long one Fetch may take. Then its context is cancelled, its batch fails with
	// [context.DeadlineExceeded], and the next batch starts. Zero means 10 seconds.
	Timeout time.Duration

	waiting map[K]waitingKey[K, V] // the keys of the batches in queue
	queue   list.List              // of *batch[K, V], none of them started
	busy    bool                   // a fetch is under way, or about to start
}

type waitingKey[K comparable, V any] struct {
	batch   *batch[K, V]
	callers int
}

type batch[K comparable, V any] struct {
	result  *Promise[map[K]V]
	keys    []K           // in the order asked for; some may have been dropped since
	callers int           // over all its keys
	place   *list.Element // nil once it has left the queue
}

// Load awaits key's value, or returns [ErrNotFound]. Callers that ask for the same key in one batch
// share the value. If c is cancelled, Load returns at once and fails nobody else, and its key is
// dropped if nobody else wants it.
func (l *Loader[K, V]) Load(c Context, key K) (V, error) {
	var zero V
	if err := l.check(c, "Loader.Load"); err != nil {
		return zero, err
	}
	b := l.add(c, key)
	values, err := b.result.Await(c)
	if err != nil {
		l.drop(b, key)
		return zero, err
	}
	if value, ok := values[key]; ok {
		return value, nil
	}
	return zero, ErrNotFound
}

// LoadMany is [Loader.Load] for several keys. Those that do not exist are left out of the map. It
// fails if any of their batches does.
func (l *Loader[K, V]) LoadMany(c Context, keys []K) (map[K]V, error) {
	if err := l.check(c, "Loader.LoadMany"); err != nil {
		return nil, err
	}
	keys = slices.Clone(keys) // another task may change the caller's slice during an await
	batches := make([]*batch[K, V], 0, len(keys))
	defer func() {
		for i, b := range batches {
			l.drop(b, keys[i])
		}
	}()
	for _, key := range keys {
		batches = append(batches, l.add(c, key))
	}
	found := make(map[K]V, len(keys))
	for i, b := range batches {
		if b.result.State() != Fulfilled {
			if err := b.result.Err(c); err != nil {
				return nil, err
			}
		}
		if value, ok := b.result.value[keys[i]]; ok {
			found[keys[i]] = value
		}
	}
	return found, nil
}

// check panics if the Loader is misused, and returns c's error if c has been cancelled.
func (l *Loader[K, V]) check(c Context, call string) error {
	caller := Of(c).mustHold(call)
	if l.Fetch == nil || l.MaxBatch < 0 || l.Timeout < 0 {
		panic("loop: a Loader needs a Fetch function, and its MaxBatch and Timeout must not be negative")
	}
	return cancellation(caller.waitContext(c))
}

// add counts one more caller for key, and returns the batch that will fetch it.
func (l *Loader[K, V]) add(c Context, key K) *batch[K, V] {
	w, ok := l.waiting[key]
	if !ok {
		w.batch = l.openBatch(c)
		w.batch.keys = append(w.batch.keys, key)
	}
	w.callers++
	w.batch.callers++
	l.waiting[key] = w
	return w.batch
}

// openBatch returns a batch that has room for a key.
func (l *Loader[K, V]) openBatch(c Context) *batch[K, V] {
	if last := l.queue.Back(); last != nil {
		if b := last.Value.(*batch[K, V]); len(b.keys) < cmp.Or(l.MaxBatch, defaultMaxBatch) {
			return b
		}
	}
	if l.waiting == nil {
		l.waiting = map[K]waitingKey[K, V]{}
	}
	b := &batch[K, V]{result: newPromise[map[K]V](Detach(c), "Loader.Load")}
	b.place = l.queue.PushBack(b)
	l.schedule(Of(c))
	return b
}

// drop undoes add, unless b has started.
func (l *Loader[K, V]) drop(b *batch[K, V], key K) {
	if b.place == nil {
		return
	}
	if w := l.waiting[key]; w.callers > 1 {
		l.waiting[key] = waitingKey[K, V]{b, w.callers - 1}
	} else {
		delete(l.waiting, key)
	}
	if b.callers--; b.callers == 0 {
		l.queue.Remove(b.place)
		b.place = nil
	}
}

// schedule starts the next batch from the back of the task queue, so that the microtasks and the
// tasks that are ready can add their keys first.
func (l *Loader[K, V]) schedule(loop *Loop) {
	if l.busy || l.queue.Len() == 0 {
		return
	}
	l.busy = true
	loop.post(turn{step: func() {
		if l.queue.Len() == 0 {
			l.busy = false
			return
		}
		b := l.queue.Remove(l.queue.Front()).(*batch[K, V])
		b.place = nil
		l.start(b.result, l.take(b))
	}})
}

// take returns the keys of b that are still wanted, which no later caller can then join.
func (l *Loader[K, V]) take(b *batch[K, V]) []K {
	keys := b.keys[:0]
	for _, key := range b.keys {
		if l.waiting[key].batch == b {
			delete(l.waiting, key)
			keys = append(keys, key)
		}
	}
	return keys
}

// start runs Fetch as a microtask. The timeout settles result by itself, as Fetch may be waiting for
// a job that ignores its context.
func (l *Loader[K, V]) start(result *Promise[map[K]V], keys []K) {
	loop := result.loop
	var values map[K]V
	finish := func(err error) {
		if result.State() == Pending {
			result.settle(values, err)
			l.busy = false
			l.schedule(loop)
		}
	}
	c, cancel := WithTimeout(result.owner, cmp.Or(l.Timeout, defaultLoaderTimeout))
	unwatch := context.AfterFunc(c, func() {
		loop.post(turn{step: func() { finish(fmt.Errorf("loop: a Loader's fetch did not finish: %w", cancellation(c))) }})
	})
	fetch := newCoroutine(c, func(t *Task) (err error) {
		if len(keys) > 0 { // a key that differs from itself, such as NaN, is never found
			values, err = l.Fetch(t, keys)
		}
		return err
	}, func(err error) {
		unwatch()
		cancel()
		finish(err)
	})
	loop.pushMicrotask(turn{coroutine: fetch.runOn().named("async", l.Fetch)})
}
