package loop

import "context"

// This file tells work that was never awaited, which runs on after its request, from work that was
// awaited and given up on, which does not. All of it needs the baton.

// runOn makes p's work hold its owner's lifetime until p settles or is given up on.
func (p *cell) runOn() {
	p.life = p.owner.lifetime()
	p.life.hold()
}

// addWaiters counts the tasks that await p, directly or through the promises that depend on it. Only
// tasks of p's own scope count: nobody else can give it up.
func (p *cell) addWaiters(scope *Scope, n int32) {
	if p.owner == nil || p.owner.scope != scope {
		return
	}
	p.awaited = true
	if p.waiters += n; p.waiters != max(n, 0) {
		return // neither the first waiter nor the last
	}
	p.setGivenUp(p.waiters == 0)
	for _, source := range p.sources {
		source.addWaiters(scope, n)
	}
	if p.waiters == 0 && p.current() != Pending {
		p.sources = nil
		p.dismiss()
	}
}

func (p *cell) setGivenUp(givenUp bool) {
	if p.life == nil || p.givenUp == givenUp {
		return
	}
	p.givenUp = givenUp
	if givenUp {
		defer p.life.release()
	} else {
		p.life.hold()
	}

	// The scope's end cancels what is listed here. It must spare detached work, and a lifetime
	// without a parent has no end to come.
	root := p.owner.scope.live()
	switch {
	case p.owner.detached || root.parent == nil:
	case !givenUp:
		delete(root.givenUp, p)
	case root.givenUp == nil:
		root.givenUp = map[*cell]struct{}{p: {}}
		root.hasGivenUp.Store(true)
	default:
		root.givenUp[p] = struct{}{}
	}
}

// letGo follows p's settling. The sources that are still pending have lost a race, and so may have
// those of a settled source. They are given up on now if p is awaited, and otherwise when it is.
func (p *cell) letGo() {
	if p.waiters > 0 {
		for _, source := range p.sources {
			source.addWaiters(p.owner.scope, -1)
		}
		p.sources = nil
	} else if p.sources != nil {
		p.sources = losers(p.sources)
	}
	if p.life != nil {
		p.setGivenUp(false)
		p.life.release()
	}
	p.life, p.task = nil, nil
}

// losers returns the pending promises among sources and among the losers that settled sources have
// kept, or nil. It keeps no settled promise, so that a long chain of reactions can be collected.
func losers(sources []*cell) []*cell {
	var pending []*cell
	inherited := map[*cell]bool{}
	for _, source := range sources {
		if source.current() == Pending {
			pending = append(pending, source)
			continue
		}
		for _, loser := range source.sources {
			if loser.current() == Pending && !inherited[loser] {
				inherited[loser] = true
				pending = append(pending, loser)
			}
		}
	}
	return pending
}

// cancelGivenUp follows the end of a scope in which other work runs on. A task that is still
// running may yet await what it started, so that is left for the end of all the work.
func (life *lifetime) cancelGivenUp() {
	for p := range life.givenUp {
		switch {
		case !p.creator.ended:
		case p.cancelJob != nil:
			p.cancelJob(errEnded)
		case p.task != nil:
			p.task.cancel()
		}
	}
}

// cancel fails f's present await and its later ones, except those that are detached.
func (f *coroutine) cancel() {
	f.cancelled = true
	if w := f.extra.waiting; w != nil {
		if c, ok := w.ctx.(Context); ok && !c.task().detached {
			w.resume()
		}
	}
}

// waitContext returns what ends an await of f's under c. Closures capture a request's context, so
// a task that runs on must be able to wait under that.
func (f *coroutine) waitContext(c Context) context.Context {
	switch {
	case f.cancelled && !c.task().detached:
		return over.public
	case f.runsOn:
		return forWork(c)
	default:
		return c
	}
}
