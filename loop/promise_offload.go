package loop

import (
	"context"
	"slices"
	"sync/atomic"
)

// Offload returns a promise for a job that another goroutine will do. It is what
// package workers is built on, and what most code should use instead. Loop only.
//
// The job runs under ctx. That ends when c is cancelled or as [Promise.Await] describes,
// but outlasts c's ordinary end unless the job has been given up on. Any goroutine may call
// settle, and one must, even after ctx has ended: until then the loop counts as busy.
// Only the first call counts.
func Offload[T any](c Context) (p *Promise[T], ctx context.Context, settle func(T, error)) {
	p = newPromise[T](c, "Offload")
	ctx, cancel := context.WithCancelCause(forWork(c))
	p.cancelJob, p.isJob = cancel, true
	finish := expect(p, "job")
	return p, ctx, func(v T, err error) {
		if err != nil {
			p.noteRefusal(err)
		}
		finish(v, err)
		cancel(nil)
	}
}

// noteRefusal remembers a job that fails while the task that is starting it still has the loop.
func (p *cell) noteRefusal(err error) {
	if f := p.loop.holder(); f != nil && f == p.creator && !p.owner.detached && p.current() == Pending {
		const enough = 16 // one that stays unobserved is all that Refused needs
		extra := f.extras()
		if extra.refused = slices.DeleteFunc(extra.refused, refusal.isObserved); len(extra.refused) < enough {
			extra.refused = append(extra.refused, refusal{p, err})
		}
	}
}

type refusal struct {
	job *cell
	err error
}

func (r refusal) isObserved() bool {
	return r.job.awaited || r.job.observed || r.job.reactions.Len() > 0
}

// Refused returns the error of a job that the running task tried to start, and that nobody has awaited
// or reacted to; or nil. A server asks before it acknowledges a request, since that job will never run.
// Detached jobs do not count. Loop only.
func Refused(c Context) error {
	if f := Of(c).mustHold("Refused"); f.extra != nil {
		if i := slices.IndexFunc(f.extra.refused, func(r refusal) bool { return !r.isObserved() }); i >= 0 {
			return f.extra.refused[i].err
		}
	}
	return nil
}

// expect keeps the loop busy until the function that it returns has been called,
// from any goroutine, to queue the settling of p as a task. Kind names it in a trace.
func expect[T any](p *Promise[T], kind string) func(T, error) {
	l := p.loop
	p.runOn()
	l.traceJob(&p.cell, kind)
	l.mu.Lock()
	l.offloaded++
	l.mu.Unlock()

	var called atomic.Bool
	return func(v T, err error) {
		if called.Swap(true) {
			return
		}
		l.mu.Lock()
		l.offloaded--
		l.postAndUnlock(turn{step: func() { p.settle(v, err) }, about: &p.cell})
	}
}
