package http1

import (
	"cmp"
	"slices"
	"time"
)

// connectionLimits says how many connections a server may have.
type connectionLimits struct {
	soft  int // past it, idle and slow connections are closed
	hard  int // past it, a new connection is only good for a health check or the like
	batch int // how many are accepted between two calls of makeRoom
}

// limitConnections leaves a quarter of the process's descriptors, and more of a low limit, for files, databases
// and upstreams. Connections that are busy may take half of that.
func limitConnections(config *Config) connectionLimits {
	all := descriptorLimit()
	spare := max(all/4, min(all/2, 128))
	soft := max(min(config.MaxConnections, all-spare), 1)
	return connectionLimits{soft: soft, hard: all - spare/2, batch: max(soft/32, 1)}
}

// roomy is how many connections leave room for the next batch.
func (l connectionLimits) roomy() int { return l.soft - l.batch + 1 }

// makeRoom closes connections until at most keep are open: the longest idle first, then those of slow clients. It
// runs between accepts, so new clients wait meanwhile, but never for much longer than idleGrace. Other
// requests in flight are left alone, and if they are too many, each response closes its connection.
func (s *Server) makeRoom(keep int) {
	giveUp := time.NewTimer(2 * idleGrace)
	defer giveUp.Stop()
	for {
		now := ticks(time.Now())
		open, overdue, fresh := s.survey(now)
		if open <= keep {
			return
		}
		closed := 0
		for _, c := range overdue {
			if closed < open-keep && c.socket.evict(now) {
				closed++
			}
		}
		if closed > 0 {
			s.warnCrowded(open)
		} else if s.crowded.Store(true); fresh <= s.limits.batch {
			return // waiting would free next to nothing
		}
		if !s.awaitFewer(open-max(closed, 1), giveUp.C) {
			return
		}
	}
}

type overdueConn struct {
	socket *socket
	rank   int // idle connections come first
	late   time.Duration
}

// survey counts the open connections, lists the overdue ones in the order of their eviction, and counts the idle
// ones that are not overdue yet.
func (s *Server) survey(now time.Duration) (open int, overdue []overdueConn, fresh int) {
	s.mu.Lock()
	open = len(s.conns)
	for c := range s.conns {
		late, isLate := c.socket.reads.lateness(now)
		switch idle := c.socket.idle(); {
		case idle && isLate:
			overdue = append(overdue, overdueConn{&c.socket, 0, late})
		case idle:
			fresh++
		case c.socket.overdue(now):
			overdue = append(overdue, overdueConn{socket: &c.socket, rank: 1})
		}
	}
	s.mu.Unlock()
	slices.SortFunc(overdue, func(a, b overdueConn) int { return cmp.Or(a.rank-b.rank, cmp.Compare(b.late, a.late)) })
	return open, overdue, fresh
}

// awaitFewer waits a moment for the connections to be at most n. It returns false if giveUp came first.
func (s *Server) awaitFewer(n int, giveUp <-chan time.Time) bool {
	moment := time.NewTimer(idleGrace / 10)
	defer moment.Stop()
	for s.open() > n {
		select {
		case <-s.left:
		case <-moment.C:
			return true
		case <-giveUp:
			return false
		}
	}
	return true
}

func (s *Server) open() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conns)
}

func (s *Server) warnCrowded(open int) {
	if time.Since(s.warnedCrowded) > warningInterval {
		s.warnedCrowded = time.Now()
		s.config.Log.Warn().Int("open", open).Int("limit", s.limits.soft).Msg("too many connections; closing idle and slow ones")
	}
}
