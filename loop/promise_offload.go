package loop

import (
	"context"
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
		finish(v, err)
		cancel(nil)
	}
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
