package workers

import (
	"container/list"
	"context"
	"fmt"
	"runtime/pprof"
	"sync"
	"time"

	"github.com/oneloop-go/oneloop/internal/procs"
	"github.com/oneloop-go/oneloop/loop"
)

// Options sizes a pool. The zero value works.
type Options struct {
	// Workers is how many jobs run at once. Zero means 64 for the I/O pool, and for
	// any other, one less than GOMAXPROCS, which leaves the loop a core.
	Workers int
	// Backlog is how many jobs may wait for a worker; more are refused with
	// ErrOverloaded. Zero means 1,024.
	Backlog int
	// LowPriority gives each worker a thread of its own that the operating system
	// schedules behind the loop, except while that would starve the worker. It has an
	// effect only on Linux.
	LowPriority bool
}

// A Pool runs jobs in the order of their arrival, on workers that it starts as they
// are needed. Its methods may be called from any goroutine.
type Pool struct {
	name string

	// mu guards the rest. It is never held while a job runs or a promise settles.
	mu      sync.Mutex
	wake    sync.Cond
	opts    Options
	queue   list.List // of *work
	workers int       // goroutines, busy or not
	desks   []*work   // what each worker runs, or nil
	closed  bool
	gone    chan struct{} // closed when a closed pool's last worker has left
	stats   Stats
}

// work is a job, whatever its type.
type work struct {
	owner   loop.Context
	promise loop.Waiter // what a trace knows it by
	ctx     context.Context
	run     func() error
	done    func(error) // called exactly once

	queued  time.Time
	place   *list.Element // nil once it has left the queue
	unwatch func() bool
}

func newPool(name string, opts Options) *Pool {
	p := &Pool{name: name, opts: opts, gone: make(chan struct{})}
	p.wake.L = &p.mu
	return p
}

func (p *Pool) submit(w *work) {
	err := w.ctx.Err()
	if err == nil {
		err = p.admit(w)
	}
	if err == nil {
		err = p.enqueue(w)
	}
	if err != nil {
		w.done(err)
	}
}

// admit applies [WithMaxWait]. It asks the context, which is user code, without the lock.
func (p *Pool) admit(w *work) error {
	err := refuseIfLate(w.ctx, p.Stats().Lag)
	if err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.stats.Refused++
	}
	return err
}

func (p *Pool) enqueue(w *work) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return loop.ErrClosed
	}
	unfinished := p.stats.Running + p.queue.Len()
	if unfinished-p.opts.Workers >= p.opts.Backlog {
		p.stats.Refused++
		return fmt.Errorf("workers: pool %q has %d jobs waiting: %w", p.name, p.opts.Backlog, ErrOverloaded)
	}

	w.queued = time.Now()
	w.place = p.queue.PushBack(w)
	loop.TraceJob(w.owner, w.promise, p.name, 0)
	w.unwatch = context.AfterFunc(w.ctx, func() { p.withdraw(w) })
	if p.workers <= unfinished && p.workers < p.opts.Workers {
		p.hire()
	} else {
		p.wake.Signal()
	}
	return nil
}

// withdraw fails a cancelled job, unless a worker has taken it.
func (p *Pool) withdraw(w *work) {
	p.mu.Lock()
	queued := w.place != nil
	if queued {
		p.queue.Remove(w.place)
		w.place = nil
		p.stats.Canceled++
	}
	p.mu.Unlock()
	if queued {
		w.done(w.ctx.Err())
	}
}

// hire needs p.mu.
func (p *Pool) hire() {
	p.desks = append(p.desks, nil)
	p.seat(len(p.desks)-1, true)
}

// seat starts a worker at a desk. It needs p.mu.
func (p *Pool) seat(desk int, low bool) {
	p.workers++
	if p.opts.LowPriority {
		procs.GoOnThread(low, func(thread *procs.Thread) { p.serve(desk, thread) })
	} else {
		go p.serve(desk, nil)
	}
}

func (p *Pool) serve(desk int, thread *procs.Thread) {
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels("pool", p.name)))
	dismissed, stay := false, true
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.workers--
		if !dismissed { // a job called runtime.Goexit, or the thread is starved
			p.seat(desk, stay)
		}
		if p.closed && p.workers == 0 {
			close(p.gone)
		}
	}()
	for w := p.take(desk); w != nil; w = p.take(desk) {
		if stay = thread.Do(func() { p.perform(desk, w) }); !stay {
			return
		}
	}
	dismissed = true
}

// take waits for a job. It returns nil when the pool is closed and empty.
func (p *Pool) take(desk int) *work {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		switch {
		case p.queue.Len() > 0 && p.stats.Running < p.opts.Workers:
			w := p.queue.Remove(p.queue.Front()).(*work)
			w.place = nil
			p.stats.Running++
			p.desks[desk] = w
			loop.TraceJob(w.owner, w.promise, p.name, desk+1)
			return w
		case p.closed:
			return nil
		}
		p.wake.Wait()
	}
}

func (p *Pool) perform(desk int, w *work) {
	w.unwatch()
	began := time.Now()
	err := w.ctx.Err() // cancelled a moment ago, and not yet withdrawn
	ran, returned := err == nil, false
	defer func() {
		if !returned {
			err = loop.Panicked(w.owner, recover())
		}
		p.mu.Lock()
		p.stats.Running--
		p.desks[desk] = nil
		if ran {
			p.stats.book(began.Sub(w.queued), time.Since(began), err)
		} else {
			p.stats.Canceled++
		}
		p.mu.Unlock()
		w.done(err)
	}()
	if ran {
		err = w.run()
	}
	returned = true
}

// close lets the workers go once the queue is empty, and waits for them.
func (p *Pool) close(ctx context.Context) error {
	p.mu.Lock()
	if !p.closed && p.workers == 0 {
		close(p.gone)
	}
	p.closed = true
	p.wake.Broadcast()
	p.mu.Unlock()

	select {
	case <-p.gone:
		return nil
	case <-ctx.Done():
		if running := p.Stats().Running; running > 0 {
			return fmt.Errorf("workers: pool %q still has %d jobs running: %w", p.name, running, ctx.Err())
		}
		return nil
	}
}
