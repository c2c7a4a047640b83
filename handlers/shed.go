package handlers

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

// ShedOptions says how far behind an app may fall. The zero value works.
type ShedOptions struct {
	// LoopDelay is how far behind the loop may be. Zero means 200 ms.
	LoopDelay time.Duration
	// QueueWait is how long the oldest job in a pool's queue may have waited. Zero means 250 ms.
	QueueWait time.Duration
}

// Shed answers 503, with Retry-After, to requests that would only join a long queue. While the loop
// is behind, those are all but the off-loop routes'. While a pool is, they are those of the routes
// that it holds up, which shows as awaiting longer than they do when the pools keep up. It lets
// requests in again as soon as the queue is short.
//
// Add it with UseOffLoop. With Use it can refuse a request only once that has had to wait.
func Shed(opts ShedOptions) app.Middleware {
	require(opts.LoopDelay >= 0 && opts.QueueWait >= 0, "Shed: LoopDelay and QueueWait must not be negative")
	loopDelay, queueWait := cmp.Or(opts.LoopDelay, 200*time.Millisecond), cmp.Or(opts.QueueWait, 250*time.Millisecond)
	return func(next app.Handler) app.Handler {
		route := &routeWaits{limit: queueWait} // an app wraps each route once
		return func(c *app.Ctx) error {
			if c.RouteIsOffLoop() {
				return next(c)
			}
			l := c.App().Loop()
			if l.Lag() > loopDelay || route.heldUp(l) {
				return app.ErrOverloaded
			}
			err := next(c)
			route.observe(l, c.Timing().Awaiting)
			return err
		}
	}
}

// heldUpFor is how long a route is taken to depend on the pools after they last held it up.
const heldUpFor = 10 * time.Second

// routeWaits learns whether the pools hold one route up. A route that hardly awaits never has to
// look at them.
type routeWaits struct {
	limit   time.Duration
	suspect atomic.Pointer[time.Time] // when they last did, if that was lately

	mu    sync.Mutex
	usual time.Duration // a moving average of its slower awaits, while no job had to queue
}

func (r *routeWaits) heldUp(l *loop.Loop) bool {
	since := r.suspect.Load()
	if since == nil {
		return false
	}
	if poolLag(l) > r.limit {
		return true
	}
	if time.Since(*since) > heldUpFor {
		r.suspect.CompareAndSwap(since, nil)
	}
	return false
}

func (r *routeWaits) observe(l *loop.Loop, awaited time.Duration) {
	telling := r.limit / 2
	if awaited < telling {
		return
	}
	lag := poolLag(l)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case lag >= telling && awaited >= r.usual+telling:
		r.suspect.Store(new(time.Now()))
	case lag > 0 || r.suspect.Load() != nil: // it may have been the last of a queue
	case r.usual == 0:
		r.usual = awaited
	default:
		r.usual += (awaited - r.usual) / 8
	}
}

// poolLag returns the age of the oldest queued job of any pool.
func poolLag(l *loop.Loop) (lag time.Duration) {
	for _, pool := range workers.Of(l).Stats() {
		lag = max(lag, pool.Lag)
	}
	return lag
}
