package workers

import "github.com/oneloop-go/oneloop/loop"

// TraceJobs implements [loop.JobTracer].
func (c closer) TraceJobs() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.all {
		p.traceJobs()
	}
}

func (p *Pool) traceJobs() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for desk, w := range p.desks {
		if w != nil {
			loop.TraceJob(w.owner, w.promise, p.name, desk+1)
		}
	}
	for at := p.queue.Front(); at != nil; at = at.Next() {
		w := at.Value.(*work)
		loop.TraceJob(w.owner, w.promise, p.name, 0)
	}
}
