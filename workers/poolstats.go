package workers

import "time"

// Stats is a snapshot of a pool. Totals count from when it was made.
type Stats struct {
	Name    string
	Workers int // the most jobs that may run at once
	Backlog int // the most that may wait in each of its queues
	Running int // in the CPU pool, this and Queued also count shares: see [Pace]
	Queued  int

	Finished int64 // jobs that ran, whatever their result
	Failed   int64 // those of them that returned an error or panicked
	Canceled int64 // jobs that were cancelled before they ran
	Refused  int64 // jobs that found the backlog full, or too slow for [WithMaxWait]

	Wait, LongestWait time.Duration // of finished jobs, in the queue
	Run, LongestRun   time.Duration // of finished jobs, on a worker
	Lag               time.Duration // how long the oldest queued job has waited
}

// Stats returns a snapshot.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.stats
	s.Name, s.Workers, s.Backlog = p.name, p.opts.Workers, p.opts.Backlog
	now := p.now()
	for _, q := range p.waiting {
		s.Lag = max(s.Lag, q.lag(now))
	}
	return s
}

func (s *Stats) book(wait, run time.Duration, err error) {
	s.Finished++
	if err != nil {
		s.Failed++
	}
	s.Wait += wait
	s.Run += run
	s.LongestWait = max(s.LongestWait, wait)
	s.LongestRun = max(s.LongestRun, run)
}
