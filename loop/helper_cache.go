package loop

import (
	"container/list"
	"time"
)

const defaultCacheSize = 1024

// A Cache keeps the values that were used last, and fills a missing one once for
// all the tasks that ask for it. The zero value is ready to use, on one loop. Set
// its fields before the first call. Its methods are loop only.
type Cache[K comparable, V any] struct {
	// Size is how many values it keeps; one more evicts the least recently used.
	// Zero means 1,024.
	Size int
	// TTL is how long a value is good, from the start of its fill. Zero means for ever.
	TTL time.Duration

	entries map[K]*list.Element
	recency list.List // of cached[K, V], the last used first
	fills   Flight[K, V]
}

type cached[K comparable, V any] struct {
	key   K
	value V
	asked time.Time
}

// Get returns key's value, at once if the cache has it. Otherwise it awaits the
// fill for key, which it starts with fill if none is under way. A failure is not
// kept. The fill is detached, as a [Flight]'s call is; give it a timeout of its own.
func (k *Cache[K, V]) Get(c Context, key K, fill func(*Task) (V, error)) (V, error) {
	Of(c).mustHold("Cache.Get")
	if entry, ok := k.entries[key]; ok {
		if e := entry.Value.(cached[K, V]); k.TTL == 0 || time.Since(e.asked) < k.TTL {
			k.recency.MoveToFront(entry)
			return e.value, nil
		}
		k.evict(key)
	}
	asked := time.Now()
	return k.fills.do(c, key, fill, func(value V) { k.keep(cached[K, V]{key, value, asked}) })
}

// Delete forgets key's value, and voids its fill if one is under way: the tasks
// that already await that fill get its result, but no later one does. Call it
// after changing what the value was made from.
func (k *Cache[K, V]) Delete(c Context, key K) {
	Of(c).mustHold("Cache.Delete")
	k.evict(key)
	k.fills.Forget(c, key)
}

// Clear is [Cache.Delete] for every key.
func (k *Cache[K, V]) Clear(c Context) {
	Of(c).mustHold("Cache.Clear")
	k.entries, k.fills = nil, Flight[K, V]{}
	k.recency.Init()
}

func (k *Cache[K, V]) keep(e cached[K, V]) {
	if k.entries == nil {
		k.entries = map[K]*list.Element{}
	}
	k.entries[e.key] = k.recency.PushFront(e)
	size := k.Size
	if size == 0 {
		size = defaultCacheSize
	}
	if k.recency.Len() > size {
		k.evict(k.recency.Back().Value.(cached[K, V]).key)
	}
}

func (k *Cache[K, V]) evict(key K) {
	if entry, ok := k.entries[key]; ok {
		k.recency.Remove(entry)
		delete(k.entries, key)
	}
}
