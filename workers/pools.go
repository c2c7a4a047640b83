package workers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/oneloop-go/oneloop/loop"
)

// The defaults of [Options].
const (
	DefaultIOWorkers = 9000 // below the 10,000 threads that Go allows, since each job may block one
	DefaultBacklog   = 1024
)

// Pools is the set of pools that belong to one loop. Its methods may be called from
// any goroutine.
type Pools struct {
	CPU, IO *Pool

	mu     sync.Mutex
	all    []*Pool
	closed bool
}

type poolsKey struct{}

// Of returns l's pools. Any goroutine may call it.
func Of(l *loop.Loop) *Pools {
	return loop.Resource(l, poolsKey{}, func() closer {
		cpu := newPool("cpu", cpuPool, Options{}.resolve(spareProcs()))
		io := newPool("io", ioPool, Options{}.resolve(DefaultIOWorkers))
		cpu.budget, io.budget = cpu, cpu
		return closer{&Pools{CPU: cpu, IO: io, all: []*Pool{cpu, io}}}
	}).Pools
}

// NewPool adds a pool to l, for work that should neither crowd out the rest nor be
// crowded out: one slow upstream, say. The name, which statistics show, must be new
// to l. Any goroutine may call it.
func NewPool(l *loop.Loop, name string, opts Options) *Pool {
	pool := newPool(name, namedPool, opts.resolve(spareProcs()))
	ps := Of(l)
	pool.budget = ps.CPU
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if slices.ContainsFunc(ps.all, func(p *Pool) bool { return p.name == name }) {
		panic(fmt.Sprintf("workers: the loop already has a pool named %q", name))
	}
	if ps.closed {
		pool.closed = true
		close(pool.gone)
	}
	ps.all = append(ps.all, pool)
	return pool
}

// Configure resizes the CPU and I/O pools. Call it before their first jobs: a worker
// that has started keeps its priority.
func (ps *Pools) Configure(cpu, io Options) {
	ps.CPU.configure(cpu.resolve(spareProcs()))
	ps.IO.configure(io.resolve(DefaultIOWorkers))
}

// Stats returns a snapshot of each pool: CPU, I/O, then the named ones.
func (ps *Pools) Stats() []Stats {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	stats := make([]Stats, len(ps.all))
	for i, p := range ps.all {
		stats[i] = p.Stats()
	}
	return stats
}

func (o Options) resolve(workers int) Options {
	if o.Workers < 0 || o.Backlog < 0 {
		panic(fmt.Sprintf("workers: Workers and Backlog must not be negative, but are %d and %d", o.Workers, o.Backlog))
	}
	o.Workers = cmp.Or(o.Workers, workers)
	o.Backlog = cmp.Or(o.Backlog, DefaultBacklog)
	return o
}

func spareProcs() int { return max(runtime.GOMAXPROCS(0)-1, 1) }

// closer keeps Close, which only the loop may call, out of the API of Pools.
type closer struct{ *Pools }

func (c closer) Close(ctx context.Context) error {
	c.mu.Lock()
	c.closed = true
	all := slices.Clone(c.all)
	c.mu.Unlock()

	var errs []error
	for _, p := range all {
		errs = append(errs, p.close(ctx))
	}
	return errors.Join(errs...)
}

// TraceJobs implements [loop.JobTracer].
func (c closer) TraceJobs() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.all {
		p.traceJobs()
	}
}
