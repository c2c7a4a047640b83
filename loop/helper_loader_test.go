package loop_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

type loader = loop.Loader[int, int]

// tenfold returns a loader whose fetches are logged and take 2 ms. Key 0 does not exist.
func tenfold(r *rig) *loader {
	return &loader{Fetch: func(t *loop.Task, keys []int) (map[int]int, error) {
		r.stamp(keys)
		values := map[int]int{}
		for _, key := range keys {
			values[key] = 10 * key
		}
		delete(values, 0)
		return values, loop.Sleep(t, 2*ms)
	}}
}

func load(c loop.Context, l *loader, key int) *loop.Promise[int] {
	return loop.Async(c, func(t *loop.Task) (int, error) { return l.Load(t, key) })
}

func outcomes(r *rig, c loop.Context, ps ...*loop.Promise[int]) {
	for _, p := range ps {
		outcome(r, c, p)
	}
}

func TestLoader(t *testing.T) {
	onLoop(t, "a turn and its microtasks share a fetch", "[1 2 3]@0s 10@2ms 20@2ms 10@2ms", func(r *rig, c *loop.Task) {
		l := tenfold(r)
		loop.Microtask(c, func(t *loop.Task) { loop.Microtask(t, func(t *loop.Task) { load(t, l, 3) }) })
		outcomes(r, c, load(c, l, 1), load(c, l, 2), load(c, l, 1))
	})
	onLoop(t, "no key joins a running fetch, and none is cached", "[1]@0s 10@2ms [1 2]@2ms 10@4ms 20@4ms [1]@4ms 10@6ms", func(r *rig, c *loop.Task) {
		l := tenfold(r)
		first := load(c, l, 1)
		r.ok(loop.Sleep(c, ms))
		outcomes(r, c, first, load(c, l, 1), load(c, l, 2))
		outcomes(r, c, load(c, l, 1))
	})
	onLoop(t, "a missing key", "[0]@0s", func(r *rig, c *loop.Task) {
		r.is(load(c, tenfold(r), 0).Err(c), loop.ErrNotFound)
	})
	onLoop(t, "a full batch spills over", "[1 2]@0s [3 0]@2ms [4]@4ms map[1:10 2:20 3:30 4:40] map[]", func(r *rig, c *loop.Task) {
		l := tenfold(r)
		l.MaxBatch = 2
		for _, keys := range [][]int{{1, 2, 3, 1, 0, 4}, nil} {
			values, err := l.LoadMany(c, keys)
			r.ok(err)
			r.log(values)
		}
	})
	onLoop(t, "a cancelled caller takes only its own key away", "[1]@0s 10@2ms [2]@2ms 20@4ms", func(r *rig, c *loop.Task) {
		l := tenfold(r)
		l.MaxBatch = 2
		short, cancel := loop.WithCancel(c)
		running, shared := load(short, l, 1), load(c, l, 1)
		r.ok(loop.Sleep(c, ms))
		many := loop.Go(short, func(t *loop.Task) error {
			_, err := l.LoadMany(t, []int{2, 3, 4, 5, 4})
			return err
		})
		waiting, kept := load(short, l, 6), load(c, l, 2)
		cancel()
		for _, err := range []error{running.Err(c), many.Err(c), waiting.Err(c), load(short, l, 7).Err(c)} {
			r.is(err, context.Canceled)
		}
		outcomes(r, c, shared, kept)
	})
	onLoop(t, "an error or a panic fails one batch", "boom@0s panic: bang@0s 3@0s", func(r *rig, c *loop.Task) {
		l := &loader{MaxBatch: 1, Fetch: func(_ *loop.Task, keys []int) (map[int]int, error) {
			switch keys[0] {
			case 1:
				return map[int]int{1: 1}, errBoom
			case 2:
				explode()
			}
			return map[int]int{3: 3}, nil
		}}
		outcomes(r, c, load(c, l, 1), load(c, l, 2), load(c, l, 3))
		r.wantFailures("panic: bang")
	})
	onLoop(t, "a fetch that ignores its timeout holds nobody up", "2@10s 3@1m10s", func(r *rig, c *loop.Task) {
		l := &loader{MaxBatch: 1, Fetch: func(t *loop.Task, keys []int) (map[int]int, error) {
			values := map[int]int{keys[0]: keys[0]}
			if keys[0] != 1 {
				return values, nil
			}
			return values, job(t, func(context.Context) (int, error) { time.Sleep(time.Minute); return 0, nil }).Err(t)
		}}
		hung, next := load(c, l, 1), load(c, l, 2)
		r.is(hung.Err(c), context.DeadlineExceeded)
		outcomes(r, c, next)
		r.ok(loop.Sleep(c, time.Minute))
		outcomes(r, c, load(c, l, 3))
	})
	bubble(t, "a batch outlives the request that began it", func(r *rig) {
		l := tenfold(r)
		release := r.hold()
		r.start("first", func(c *loop.Task) {
			short, cancel := loop.WithTimeout(c, ms)
			defer cancel()
			_, err := l.Load(short, 1)
			r.is(err, context.DeadlineExceeded)
		})
		r.start("second", func(c *loop.Task) { outcomes(r, c, load(c, l, 2)) })
		release()
		pause(5 * ms)
		r.do(func(*loop.Task) { r.wantTrace("[1 2]@0s 20@2ms") })
	})
	bubble(t, "misuse panics", func(r *rig) {
		var kept *loop.Task
		r.do(func(c *loop.Task) {
			kept = c
			wantPanic(r, "needs a Fetch function", func() { _, _ = new(loader).Load(c, 1) })
		})
		wantPanic(r, "Loader.Load was called off the loop", func() { _, _ = tenfold(r).Load(kept, 1) })
	})
}

// Tasks write and then read at random times, and some give up.
func TestLoaderNeverGivesAnOlderValue(t *testing.T) {
	for seed := range uint64(20) {
		onLoop(t, fmt.Sprint(seed), "", func(r *rig, c *loop.Task) {
			random := rand.New(rand.NewPCG(seed, 0))
			delay := func(most int) time.Duration { return time.Duration(1+random.IntN(most)) * ms }
			var versions [8]int
			l := &loader{MaxBatch: 3, Fetch: func(t *loop.Task, keys []int) (map[int]int, error) {
				values := map[int]int{}
				for _, key := range keys {
					values[key] = versions[key]
				}
				if len(values) != len(keys) || len(keys) == 0 || len(keys) > 3 {
					r.Errorf("fetched %v", keys)
				}
				return values, loop.Sleep(t, delay(4))
			}}
			for i := range 100 {
				loop.After(c, delay(50), func(t *loop.Task) {
					limit := time.Hour
					if i%2 == 0 {
						limit = delay(6)
					}
					c, cancel := loop.WithTimeout(t, limit)
					defer cancel()
					key := random.IntN(len(versions))
					versions[key]++
					written := versions[key]
					got, err := l.Load(c, key)
					if gaveUp := i%2 == 0 && errors.Is(err, context.DeadlineExceeded); !gaveUp && (err != nil || got < written) {
						r.Errorf("read %d, %v after writing %d", got, err, written)
					}
				})
			}
		})
	}
}
