package app

import (
	"sync"
	"sync/atomic"
	"time"
)

// freeBody is the largest body, of a request or a response, that no budget refuses.
// MaxRequests bounds how many of them there are.
const freeBody = 16 << 10

// A gauge counts something that admission bounds. When it is full, it evicts the slow clients
// among its holders. Any goroutine may use it, and none of its methods waits.
type gauge struct {
	used  atomic.Int64
	limit int64
	bytes bool // it counts memory, not requests

	mu       sync.Mutex
	holders  map[*socket]holder // the requests that a slow client could prolong
	leaving  int64              // the shares of those that have been evicted
	nextScan time.Duration      // of the holders, after one that found too little
}

type holder struct {
	share   int64
	evicted bool
}

// take adds n, if it fits. So that a route's own limit can be above the gauge's, it
// also does if the caller, which already holds mine, is the only user.
func (g *gauge) take(n, mine int64) bool {
	if g.bytes {
		return g.takeBytes(g.limit, n, mine)
	}
	if used := g.used.Add(n); used <= g.limit || used == mine+n {
		return true
	}
	g.used.Add(-n)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.evict(n) // for the retry, since a count must not pass its limit even for a moment
	return false
}

// takeBytes is take for memory, under the given limit. What an evicted request holds counts
// as free, since it ends in a moment.
func (g *gauge) takeBytes(limit, n, mine int64) bool {
	if mine+n > freeBody {
		g.mu.Lock()
		defer g.mu.Unlock()
		if used := g.used.Load(); !g.evict(min(used+n-limit, used-mine)) {
			return false
		}
	}
	g.used.Add(n)
	return true
}

func (g *gauge) give(n int64) { g.used.Add(-n) }

// hold records that the request on s has a share. A share of zero removes the record.
func (g *gauge) hold(s *socket, share int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if h := g.holders[s]; h.evicted {
		g.leaving -= h.share
	}
	if share == 0 {
		delete(g.holders, s)
		return
	}
	if g.holders == nil {
		g.holders = map[*socket]holder{}
	}
	g.holders[s] = holder{share: share}
}

// evict cuts off slow clients until the shares that are leaving add up to need, and reports whether
// they do. If slow clients hold too little, it cuts off none. It needs g.mu.
func (g *gauge) evict(need int64) bool {
	if need <= g.leaving {
		return true
	}
	const scanInterval = 10 * time.Millisecond // so that a flood of refusals stays cheap
	now := ticks(time.Now())
	if g.nextScan != 0 && now < g.nextScan {
		return false
	}
	var slow []*socket
	found := g.leaving
	for s, h := range g.holders {
		if found < need && !h.evicted && s.overdue(now) {
			slow, found = append(slow, s), found+h.share
		}
	}
	if found < need {
		g.nextScan = now + scanInterval
		return false
	}
	for _, s := range slow {
		if share := g.holders[s].share; s.evict(now) {
			g.holders[s] = holder{share, true}
			g.leaving += share
		}
	}
	return need <= g.leaving
}

// track makes the current request a holder of every gauge that counts it. It precedes a
// transfer that is large or streamed, and its client must keep pace from then on.
func (c *conn) track() {
	c.dropHolds()
	a := c.server.app
	hold := func(g *gauge, n int64) {
		if n > 0 {
			g.hold(&c.socket, n)
			c.holds = append(c.holds, g)
		}
	}
	hold(&a.buffered, c.buffered)
	hold(&a.unsent, c.response.reserved)
	if c.streaming {
		hold(&a.streams, 1)
	}
	if c.counted {
		hold(&c.request.route.requests, 1)
	}
	if c.admitted != nil && c.response.stream == nil {
		hold(c.admitted, 1)
	}
}

// dropHolds undoes track. It must precede any wait that is not the tracked request's.
func (c *conn) dropHolds() {
	for _, g := range c.holds {
		g.hold(&c.socket, 0)
	}
	c.holds = c.holds[:0]
}
