package app

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/oneloop-go/oneloop/app/internal/http1"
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
	holders  map[http1.Client]holder // the requests that a slow client could prolong
	leaving  int64                   // the shares of those that have been evicted
	nextScan time.Time               // of the holders, after one that found too little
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

// hold records that the request on client has a share. A share of zero removes the record.
func (g *gauge) hold(client http1.Client, share int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if h := g.holders[client]; h.evicted {
		g.leaving -= h.share
	}
	if share == 0 {
		delete(g.holders, client)
		return
	}
	if g.holders == nil {
		g.holders = map[http1.Client]holder{}
	}
	g.holders[client] = holder{share: share}
}

// evict cuts off slow clients until the shares that are leaving add up to need, and reports whether
// they do. If slow clients hold too little, it cuts off none. It needs g.mu.
func (g *gauge) evict(need int64) bool {
	if need <= g.leaving {
		return true
	}
	const scanInterval = 10 * time.Millisecond // so that a flood of refusals stays cheap
	now := time.Now()
	if now.Before(g.nextScan) {
		return false
	}
	var slow []http1.Client
	found := g.leaving
	for client, h := range g.holders {
		if found < need && !h.evicted && client.Overdue(now) {
			slow, found = append(slow, client), found+h.share
		}
	}
	if found < need {
		g.nextScan = now.Add(scanInterval)
		return false
	}
	for _, client := range slow {
		if share := g.holders[client].share; client.Evict(now) {
			g.holders[client] = holder{share, true}
			g.leaving += share
		}
	}
	return need <= g.leaving
}
