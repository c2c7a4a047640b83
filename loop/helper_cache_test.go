package loop_test

import (
	"errors"
	"testing"

	"github.com/oneloop-go/oneloop/loop"
)

func TestCache(t *testing.T) {
	type cache = loop.Cache[string, int]
	// counting returns a Get whose fills take 2 ms, and give 1, 2, 3 and so on.
	counting := func(k *cache) func(*loop.Task, string) *loop.Promise[int] {
		fills := 0
		return func(c *loop.Task, key string) *loop.Promise[int] {
			return loop.Async(c, func(c *loop.Task) (int, error) {
				return k.Get(c, key, func(c *loop.Task) (int, error) {
					fills++
					n := fills
					return n, loop.Sleep(c, 2*ms)
				})
			})
		}
	}
	show := func(r *rig, c *loop.Task, ps ...*loop.Promise[int]) {
		for _, p := range ps {
			n, err := p.Await(c)
			r.ok(err)
			r.log(n)
		}
	}

	onLoop(t, "one fill serves everybody", "1 1 2 1", func(r *rig, c *loop.Task) {
		get := counting(new(cache))
		show(r, c, get(c, "a"), get(c, "a"), get(c, "b"))
		show(r, c, get(c, "a"))
	})
	onLoop(t, "the least recently used goes", "1 2 1 3 1 4", func(r *rig, c *loop.Task) {
		get := counting(&cache{Size: 2})
		for _, key := range []string{"a", "b", "a", "c", "a", "b"} {
			show(r, c, get(c, key))
		}
	})
	onLoop(t, "a value's life starts with its fill", "1 1 2", func(r *rig, c *loop.Task) {
		get := counting(&cache{TTL: 10 * ms})
		show(r, c, get(c, "a"))
		r.ok(loop.Sleep(c, 7*ms))
		show(r, c, get(c, "a"))
		r.ok(loop.Sleep(c, ms))
		show(r, c, get(c, "a"))
	})
	for name, forget := range map[string]func(*cache, *loop.Task){
		"Delete": func(k *cache, c *loop.Task) { k.Delete(c, "a") },
		"Clear":  func(k *cache, c *loop.Task) { k.Clear(c) },
	} {
		onLoop(t, name+" forgets a value and voids a fill", "1 2 3 4 4", func(r *rig, c *loop.Task) {
			k := new(cache)
			get := counting(k)
			voided := get(c, "a")
			forget(k, c)
			show(r, c, voided)
			show(r, c, get(c, "a"))
			forget(k, c)
			voided = get(c, "a")
			forget(k, c)
			show(r, c, voided, get(c, "a"))
			show(r, c, get(c, "a"))
		})
	}
	onLoop(t, "neither a failure nor a panic is kept", "down true 1", func(r *rig, c *loop.Task) {
		k := new(cache)
		_, err := k.Get(c, "a", func(*loop.Task) (int, error) { return 7, errors.New("down") })
		r.log(err)
		_, err = k.Get(c, "a", func(*loop.Task) (int, error) { explode(); return 7, nil })
		r.log(err != nil)
		show(r, c, counting(k)(c, "a"))
		r.wantFailures("panic: bang")
	})
}
