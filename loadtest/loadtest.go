// Package loadtest sends load to any HTTP/1.1 server and records how it copes.
//
//	res, err := loadtest.Run(ctx, loadtest.Options{
//		URL:      "http://127.0.0.1:8080/ping",
//		Rate:     100,
//		Duration: 4 * time.Second,
//	})
//	if err != nil {
//		return err
//	}
//	fmt.Println(res.OK, res.Failed, res.Latency.P99)
//
// With a Rate, the model is open: the clock decides when each request is due,
// and its latency counts from that planned time. A server that freezes for a
// second at 100 requests a second therefore shows about 100 late requests.
//
// With a Concurrency, the model is closed: each client sends its next request
// when the last one has ended. That suits making a server busy, but the same
// freeze shows as only one late request for each client.
//
// To load several URLs at once, call Run from several goroutines.
// Nothing in this package runs on a loop, and Run must not be called on one.
package loadtest

import (
	"context"
	"sync"
	"time"
)

// Run sends the load that opts describes, waits for the last request to end,
// and leaves no goroutine or connection behind. It never retries a request and
// never follows a redirect.
//
// An error means that opts is invalid and nothing was sent. Failed requests are
// part of the Result. Cancelling ctx abandons the requests in flight, which end
// with CauseCanceled, and Run returns what it has.
func Run(ctx context.Context, opts Options) (*Result, error) {
	opts, target, err := opts.resolve()
	if err != nil {
		return nil, err
	}
	r := &run{opts: opts, target: target, rec: newRecorder(opts)}
	r.start = time.Now().Add(opts.Warmup)
	if opts.Rate > 0 {
		r.open(ctx)
	} else {
		r.closed(ctx)
	}
	res := r.rec.result(r.start, max(r.now(), 0))
	res.Method, res.URL = opts.Method, target.display
	res.Interrupted = ctx.Err() != nil
	return res, nil
}

// A run keeps time as an offset from start, so the warm-up is negative.
type run struct {
	opts   Options
	target *target
	rec    *recorder
	start  time.Time
}

func (r *run) now() time.Duration { return time.Since(r.start) }

// stopped reports whether the caller wants no more requests started.
func (r *run) stopped(ctx context.Context) bool {
	select {
	case <-r.opts.Stop:
		return true
	default:
		return ctx.Err() != nil
	}
}

// send takes one request from its planned time to its one outcome.
func (r *run) send(ctx context.Context, c *client, planned time.Duration) Sample {
	s := c.do(ctx, r.start.Add(planned), r.opts.Timeout)
	s.Planned = planned
	if planned >= 0 {
		r.rec.add(s)
	}
	return s
}

// failurePause keeps a closed-model client from spinning against a dead server.
const failurePause = 10 * time.Millisecond

func (r *run) closed(ctx context.Context) {
	var wg sync.WaitGroup
	for range r.opts.Concurrency {
		wg.Go(func() {
			c := &client{target: r.target}
			defer c.close()
			for now := r.now(); now < r.opts.Duration && !r.stopped(ctx); now = r.now() {
				if s := r.send(ctx, c, now); s.Err != nil && ctx.Err() == nil {
					time.Sleep(failurePause)
				}
			}
		})
	}
	wg.Wait()
}
