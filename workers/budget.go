package workers

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/oneloop-go/oneloop/internal/procs"
	"github.com/oneloop-go/oneloop/loop"
)

// The CPU pool is the loop's CPU budget: all heavy work holds one of its slots. A CPU job holds one
// while it runs. Work that also waits, such as a stream or a SQLite query, stays on its own goroutine
// and borrows a slot for a slice of time: a share.

const (
	// freeTime is how long work computes before it needs a share, so that a quick query never waits for one.
	freeTime = time.Millisecond
	// timeSlice is how long work keeps its slot before it lets others go first.
	timeSlice = 4 * time.Millisecond
	// lease is when a share is taken back from work that has not called Pace, and so may be blocked.
	lease = 10 * time.Millisecond
)

// A pacer is what a context knows of its work's slot in the budget.
type pacer interface {
	pace(context.Context) error
	rest()
}

type pacerKey struct{}

// Pace makes a long computation take turns with other heavy work. Call it between chunks of a
// millisecond or less, with the context of a job or of a stream's source. It waits while others are due
// a turn at the CPU budget, and returns ctx's error if ctx has ended. With any other context, and on
// the loop, it never waits.
//
// A stream or a SQLite statement computes for 1 ms before it needs a worker's slot, so a quick one never waits. It then
// borrows a slot for 4 ms at a time, and returns it before it waits for a client. If long jobs fill the pool, one stream or
// statement at a time runs beside them.
func Pace(ctx context.Context) error {
	if p, ok := ctx.Value(pacerKey{}).(pacer); ok {
		if err := p.pace(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Rest gives back the share that [Pace] has taken, until the next call of Pace. Call it before you
// wait for a disk or the network. Without it, the share is taken back after 10 ms. A job of the CPU
// pool keeps its slot.
func Rest(ctx context.Context) {
	if p, ok := ctx.Value(pacerKey{}).(pacer); ok {
		p.rest()
	}
}

// WithShare returns a context for a goroutine of your own, with which [Pace] takes shares of the CPU
// budget. The kind, such as "stream", names the work in statistics, and must come from a small set.
// Call done when the work is over. Any goroutine may call it.
func WithShare(c loop.Context, kind string) (shared loop.Context, done func()) {
	s := &sharingContext{Context: c, share: share{budget: Of(loop.Of(c)).CPU, owner: c, kind: kind}}
	return s, s.share.close
}

type sharingContext struct {
	loop.Context
	share share
}

func (c *sharingContext) Value(key any) any {
	if key == (pacerKey{}) {
		return &c.share
	}
	return c.Context.Value(key)
}

// A share is one piece of work's use of the budget. If several goroutines do the work, they have one
// share between them.
type share struct {
	budget *Pool
	owner  loop.Context
	kind   string

	until atomic.Int64 // the end of its free time or its slice, on the budget's clock; zero before it computes

	// The budget's lock guards these.
	claim  claim
	expiry *time.Timer // ends the lease
	asking bool        // a call of pace is waiting
	closed bool
	thread procs.Mark
}

// due reports whether it is time to ask the budget again.
func (s *share) due(first time.Duration) bool {
	now, until := s.budget.now(), time.Duration(s.until.Load())
	if until == 0 {
		s.until.Store(int64(now + first))
	}
	return until != 0 && now >= until && !loop.Of(s.owner).Held()
}

func (s *share) pace(ctx context.Context) error {
	if !s.due(freeTime) {
		return nil
	}
	p := s.budget
	if p.tuned.Load() {
		procs.BeginWork() // a share is too short to need counting for its whole length
		procs.EndWork()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.closed || s.asking {
		return nil
	}
	s.asking = true
	defer func() { s.asking = false }()
	now := p.now()
	if s.claim.granted {
		s.release(now)
	}
	if err := p.reclaim(ctx, &s.claim, p.queueFor(s.owner, destination{kind: s.kind}), now); err != nil {
		return err
	}
	s.until.Store(int64(s.claim.since + timeSlice))
	if p.tuned.Load() {
		s.thread = procs.Computing()
	}
	if s.expiry == nil {
		s.expiry = time.AfterFunc(lease, s.rest)
	} else {
		s.expiry.Reset(lease)
	}
	return nil
}

// reclaim queues c and waits for its grant, or for the end of ctx. It needs p.mu, which it unlocks meanwhile.
func (p *Pool) reclaim(ctx context.Context, c *claim, q *queue, now time.Duration) error {
	c.wake = make(chan struct{}, 1)
	wake := c.wake
	p.wait(c, q, now)
	if p.dispatch(now); c.granted {
		return nil
	}
	p.mu.Unlock()
	select {
	case <-wake:
	case <-ctx.Done():
	}
	p.mu.Lock()
	if !c.isWaiting() {
		return nil
	}
	p.stopWaiting(c)
	return context.Cause(ctx)
}

func (s *share) rest() { s.giveBack(false) }

func (s *share) close() { s.giveBack(true) }

func (s *share) giveBack(last bool) {
	if s.until.Load() == 0 {
		return
	}
	p := s.budget
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.closed = s.closed || last; !s.claim.granted {
		return
	}
	now := p.now()
	s.until.Store(int64(max(now, 1)))
	s.release(now)
	p.dispatch(now)
}

// release needs the budget's lock, and a dispatch must follow.
func (s *share) release(now time.Duration) {
	if s.expiry != nil {
		s.expiry.Stop()
	}
	s.thread.Clear()
	s.thread = 0
	s.budget.release(&s.claim, now)
}

func (j *job) rest() { j.share.rest() }

func (j *job) pace(ctx context.Context) error {
	if j.pool.kind == cpuPool {
		return j.pause(ctx)
	}
	if j.share.due(freeTime) {
		j.markLong()
	}
	return j.share.pace(ctx)
}

// markLong lets another job of j's destination start, if that has a limit on quick ones.
func (j *job) markLong() {
	p := j.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if !j.long && !j.ended {
		j.long = true
		j.claim.queue.long++
		p.dispatch(p.now())
	}
}

// pause lets a CPU job's slot go to a queue that has had less time, and waits to have it back.
func (j *job) pause(ctx context.Context) error {
	if !j.share.due(timeSlice) {
		return nil
	}
	p, c := j.pool, &j.claim
	p.mu.Lock()
	defer p.mu.Unlock()
	defer func() { j.share.until.Store(int64(p.now() + timeSlice)) }()
	now := p.now()
	if !c.granted || !slices.ContainsFunc(p.waiting, func(q *queue) bool { return q.rank(now) < c.queue.rank(now) }) {
		return nil
	}
	p.release(c, now)
	j.trace(0)
	return p.reclaim(ctx, c, c.queue, now)
}

// A Use is how much of the CPU budget one kind of work has had for one route.
type Use struct {
	Kind    string // "job", "stream", "gzip", "sql", or what was given to WithShare
	Route   string // or another label of the loop, such as "main"
	Running int
	Queued  int
	Time    time.Duration // for which it has held slots, in all
}

// Budget says who uses the CPU budget, the one with the most time first.
func (ps *Pools) Budget() []Use {
	p := ps.CPU
	p.mu.Lock()
	uses, now := make([]Use, 0, len(p.queues)), p.now()
	for key, q := range p.queues {
		uses = append(uses, Use{key.kind, key.id.(*loop.Label).Name(), q.running, q.claims.Len(), q.used(now)})
	}
	p.mu.Unlock()
	slices.SortFunc(uses, func(a, b Use) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Route, b.Route), cmp.Compare(a.Kind, b.Kind))
	})
	return uses
}
