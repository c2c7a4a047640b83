package loadtest

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"
)

// Planned returns when request i, counted from 0, is due at rate requests a
// second. It depends on nothing else, so neither a slow server nor a late
// sender can move the schedule.
func Planned(i int64, rate float64) time.Duration {
	ns := math.Round(float64(i) * float64(time.Second) / rate)
	if ns >= math.MaxInt64 {
		return math.MaxInt64
	}
	return time.Duration(ns)
}

// minSleep bounds how often the pacer wakes. Above 10,000 requests a second it
// sends the few that are due together, and their wait counts as latency.
const minSleep = 100 * time.Microsecond

func (r *run) open(ctx context.Context) {
	pool := &senders{run: r, slots: make(chan struct{}, r.opts.MaxConns)}
	defer pool.close()
	alarm := newAlarm()
	defer alarm.close()
	timer := time.NewTimer(0)
	defer timer.Stop()

	for i := int64(0); !r.stopped(ctx); i++ {
		planned := min(Planned(i, r.opts.Rate)-r.opts.Warmup, r.opts.Duration)
		if wait := planned - r.now(); wait > 0 {
			wait = max(wait, minSleep)
			timer.Reset(wait)
			alarm.set(wait)
			select {
			case <-timer.C:
			case <-r.opts.Stop:
				return
			case <-ctx.Done():
				return
			}
		}
		if planned == r.opts.Duration {
			return
		}
		pool.dispatch(ctx, planned)
	}
}

// senders is a set of goroutines with one connection each, grown on demand.
// The one that finished last is used first, so steady load stays on few, warm
// connections, unless the run asks for a spread. Only the pacer calls its methods.
type senders struct {
	run   *run
	slots chan struct{} // one element for each request in flight
	all   []chan time.Duration
	next  int // the index in all whose turn it is, under a spread
	wg    sync.WaitGroup

	mu   sync.Mutex
	idle []chan time.Duration
}

// dispatch starts a request. At MaxConns it waits for another to end, which
// they all do by their timeout or on cancellation. The backlog needs no queue:
// it is the part of the schedule that the pacer has not reached.
func (p *senders) dispatch(ctx context.Context, planned time.Duration) {
	select {
	case p.slots <- struct{}{}:
	default:
		if planned >= 0 {
			p.run.rec.noteConnLimit()
		}
		p.slots <- struct{}{}
	}
	p.take(ctx) <- planned
}

func (p *senders) take(ctx context.Context) chan<- time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := p.choose(); i >= 0 {
		inbox := p.idle[i]
		p.idle = slices.Delete(p.idle, i, i+1)
		return inbox
	}
	inbox := make(chan time.Duration, 1)
	p.all = append(p.all, inbox)
	p.wg.Go(func() {
		c := &client{target: p.run.target}
		defer c.close()
		for planned := range inbox {
			p.run.send(ctx, c, planned)
			p.mu.Lock()
			p.idle = append(p.idle, inbox)
			p.mu.Unlock()
			<-p.slots
		}
	})
	return inbox
}

// choose returns an index in idle, or -1 for a new sender. Call it with mu held.
func (p *senders) choose() int {
	if p.run.spread > 0 {
		turn := p.next
		p.next = (turn + 1) % p.run.spread
		if turn >= len(p.all) {
			return -1
		}
		if i := slices.Index(p.idle, p.all[turn]); i >= 0 {
			return i
		}
	}
	return len(p.idle) - 1
}

// close waits for the requests in flight.
func (p *senders) close() {
	for _, inbox := range p.all {
		close(inbox)
	}
	p.wg.Wait()
}
