// Package offloop uses the loop's calls and variables from jobs and goroutines.
package offloop

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
)

func pause(c loop.Context) error { return loop.Sleep(c, 1) }

func calls(c *app.Ctx, hub *streaming.Hub, lock *loop.Lock[int]) error {
	release, _ := lock.Acquire(c, 1)
	_, settle := loop.NewPromise[int](c)
	go func() {
		hub.Publish(c, "", streaming.Event{}) // want `^streaming.Hub.Publish is loop only, .*: go statement → func at offloop.go:\d+ → streaming.Hub.Publish .*; fix: .*loop.Post`
		release()                             // want `result of loop.Lock.Acquire is loop only`
		settle(1, nil)                        // want `result of loop.NewPromise is loop only`
		c.JSON(200, 1)                        // want `app.Ctx.JSON is loop only`
		c.Log().Info().Msg(c.Param("id"))
		loop.Post(loop.Detach(c), func(t *loop.Task) { pause(t) })
	}()
	go pause(c)      // want `go statement → pause → loop.Sleep`
	go loop.Yield(c) // want `go statement → loop.Yield`
	return workers.DoCPU(c, func(context.Context) error {
		workers.ReadFile(c, "", 0).Await(c) // want `is loop only`
		return pause(c)                     // want `workers.DoCPU → func at offloop.go:\d+ → pause → loop.Sleep`
	}).Err(c)
}

var total int

type item struct{ n int }

type server struct {
	name    string
	hits    int
	seen    map[string]int
	pending *item
	last    string
	frozen  map[string]int
	ready   bool

	mu      sync.Mutex
	guarded int
	atomic  int64
}

func Routes(a *app.App) {
	s := &server{seen: map[string]int{}}
	s.name = "set up"
	visits := 0
	a.OnStart(func(*loop.Task) error { s.ready = true; return nil })
	a.Get("/", s.count)
	a.Get("/", s.report)
	a.Get("/", s.handOver)
	a.Get("/", s.aliases)
	a.Get("/", func(c *app.Ctx) error {
		visits++
		go func() { visits++ }() // want `visits is written off the loop, and loop code writes it`
		return nil
	})
	a.Get("/", func(c *app.Ctx) error {
		pause(c)                   // want `loop.Sleep is loop only`
		return c.JSON(200, visits) // want `visits is read off the loop`
	}, app.OffLoop())
	go func() {
		a.Loop().Do(context.Background(), func(*loop.Task) error { visits = 0; return nil })
	}()
}

func (i *item) bump() { i.n++ }

func (s *server) count(c *app.Ctx) error {
	total++
	s.hits++
	s.frozen = map[string]int{}
	s.seen[s.last]++
	s.pending.bump()
	atomic.AddInt64(&s.atomic, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.guarded++
	return nil
}

func (s *server) size() int { return len(s.seen) }

func (s *server) report(c *app.Ctx) error {
	hits, seen := s.hits, maps.Clone(s.seen)
	workers.DoIO(c, func(context.Context) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.guarded++
		return nil
	})
	return workers.DoCPU(c, func(context.Context) error {
		_ = total    // want `^total is read off the loop, and loop code writes it \(offloop.go:\d+\): workers.DoCPU → .*; fix: give the job a copy`
		_ = s.hits   // want `s.hits is read off the loop`
		_ = s.size() // want `s.seen is read .* → server.size → s.seen`
		s.last = ""  // want `s.last is written off the loop, and loop code reads it`
		_, _, _, _ = hits, seen, s.name, s.ready
		atomic.LoadInt64(&s.atomic)
		own := &item{}
		own.bump()
		return nil
	}).Err(c)
}

func (s *server) handOver(c *app.Ctx) error {
	batch := s.pending
	s.pending = &item{}
	return workers.DoIO(c, func(context.Context) error { _ = batch.n; return nil }).Err(c)
}

func (s *server) aliases(c *app.Ctx) error {
	seen, frozen := s.seen, s.frozen
	go save(s.seen)
	return workers.DoIO(c, func(context.Context) error {
		_ = frozen["a"]
		_ = seen["a"] // want `s.seen is read off the loop`
		return nil
	}).Err(c)
}

type tally struct{ server *server }

func (t tally) run(context.Context) (int, error) {
	return t.server.hits, nil // want `t.server.hits is read off the loop`
}

func (s *server) indirect(c *app.Ctx) error {
	workers.CPU(c, tally{s}.run)
	streaming.Seq(maps.Values(s.seen)) // want `s.seen is read off the loop.* fix: use streaming.State`
	streaming.Seq(maps.Values(s.frozen))
	streaming.State(maps.Values(s.seen))
	return nil
}

func save(m map[string]int) {
	_ = len(m) // want `s.seen is read off the loop.*go statement → save`
}

func ownLocals(c *app.Ctx) error {
	in, out := &item{}, 0
	in.n = 1
	in.bump()
	workers.DoCPU(c, func(context.Context) error { out = in.n; in.bump(); return nil }).Err(c)
	out++
	p := workers.DoCPU(c, func(context.Context) error { out++; return nil })
	p.Err(c)
	out++
	for i := 0; i < 3; i++ {
		workers.DoCPU(c, func(context.Context) error { _ = i; return nil })
	}
	return nil
}

func changesLocalMeanwhile(c *app.Ctx) error {
	n, m := 0, 0
	p := workers.DoCPU(c, func(context.Context) error { _ = n; return nil }) // want `n is read off the loop`
	go func() { _ = m }()                                                    // want `m is read off the loop`
	n++
	m++
	return p.Err(c)
}

func ticks(t *loop.Task) error {
	n := 0
	loop.Every(t, 1, func(*loop.Task) { n++ })
	return workers.DoCPU(t, func(context.Context) error { _ = n; return nil }).Err(t) // want `n is read off the loop`
}
