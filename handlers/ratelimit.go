package handlers

import (
	"cmp"
	"hash/maphash"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/oneloop-go/oneloop/app"
)

// RateLimitOptions says how often each client may call.
type RateLimitOptions struct {
	// Requests is how many it may make in each Per, in the long run. It must be set.
	Requests int
	// Per is that period. Zero means a second.
	Per time.Duration
	// Burst is how many it may make at once, after a rest. Zero means Requests.
	Burst int
	// Key names the client, and runs where the middleware does. If it is nil or returns "", the
	// client is its [ClientAddr], or for IPv6 that address's /64.
	Key func(*app.Ctx) string
	// Skip, if set, picks requests that are neither counted nor refused.
	Skip func(*app.Ctx) bool
	// Clients is how many are remembered, at 16 bytes each. Beyond it, those that have used the
	// least are forgotten. Zero means 65,536.
	Clients int
}

// RateLimit answers 429, with Retry-After, to a client that calls too often. The routes that share
// one RateLimit share its counts. It does not need the loop: with UseOffLoop it refuses before the
// body is read, and with Use it can guard one group, or count by a user that auth has found.
//
// Refused requests do not count. A flood of new keys does not free a client that is being refused. If the
// table is full of clients that are over their limits, a newcomer is let in, and is counted only until
// another newcomer takes its entry.
func RateLimit(opts RateLimitOptions) app.Middleware {
	l := newLimiter(opts)
	return func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error {
			if opts.Skip != nil && opts.Skip(c) {
				return next(c)
			}
			wait := l.take(l.identify(c, opts.Key))
			if wait <= 0 {
				return next(c)
			}
			seconds := strconv.Itoa(int(math.Ceil(wait.Seconds())))
			c.SetHeader("Retry-After", seconds)
			return &app.Error{Status: http.StatusTooManyRequests, Detail: "too many requests; try again in " + seconds + " s"}
		}
	}
}

// A limiter runs the generic cell rate algorithm (GCRA) over a table of fixed size. Its hash is
// seeded at random, so that nobody can choose keys that evict a certain client. (In an LRU cache,
// any flood of new keys frees every client.)
type limiter struct {
	interval  time.Duration // between requests at the steady rate
	tolerance time.Duration // how far ahead of that rate a client may be
	seed      maphash.Seed
	epoch     func() time.Time
	rows      []limiterRow
}

const rowWidth = 16

type limiterRow struct {
	mu      sync.Mutex
	entries [rowWidth]limiterEntry
}

type limiterEntry struct {
	client uint64
	due    time.Duration // since the epoch: when its next request is due at the steady rate
}

func newLimiter(opts RateLimitOptions) *limiter {
	require(opts.Requests > 0, "RateLimit: Requests is %d, and must be positive", opts.Requests)
	require(opts.Per >= 0 && opts.Burst >= 0 && opts.Clients >= 0, "RateLimit: Per, Burst and Clients must not be negative")
	per, burst := cmp.Or(opts.Per, time.Second), int64(cmp.Or(opts.Burst, opts.Requests))
	require(per >= time.Millisecond, "RateLimit: Per is %v; give it a unit, as in time.Minute", per)
	interval := max(per/time.Duration(opts.Requests), 1)
	return &limiter{
		interval:  interval,
		tolerance: time.Duration(min(burst-1, math.MaxInt64/2/int64(interval))) * interval,
		seed:      maphash.MakeSeed(),
		epoch:     sync.OnceValue(time.Now),
		rows:      make([]limiterRow, (cmp.Or(opts.Clients, 1<<16)+rowWidth-1)/rowWidth),
	}
}

func (l *limiter) identify(c *app.Ctx, key func(*app.Ctx) string) uint64 {
	if key != nil {
		if name := key(c); name != "" {
			return ^maphash.String(l.seed, name) // inverted, so that no name stands for an address
		}
	}
	addr := ClientAddr(c)
	bytes := addr.As16()
	if addr.Is6() {
		clear(bytes[8:]) // one subscriber has all of these
	}
	return maphash.Bytes(l.seed, bytes[:])
}

// take counts a request, unless the client must first wait for the time that it returns.
func (l *limiter) take(client uint64) (wait time.Duration) {
	row := &l.rows[client%uint64(len(l.rows))]
	row.mu.Lock()
	defer row.mu.Unlock()
	now := time.Since(l.epoch())
	a := row.find(client, now+l.tolerance)
	if wait = a.due - now - l.tolerance; wait <= 0 {
		a.due = max(a.due, now) + l.interval
	}
	return wait
}

// find returns the client's entry, or replaces the entry that is due first. If even that one is
// over the limit, the client gets the last entry, which is reserved for this. So a flood neither
// frees clients that are being refused, nor locks newcomers out.
func (row *limiterRow) find(client uint64, limit time.Duration) *limiterEntry {
	least, spare := &row.entries[0], &row.entries[rowWidth-1]
	for i := range row.entries {
		a := &row.entries[i]
		if a.client == client {
			return a
		}
		if a != spare && a.due < least.due {
			least = a
		}
	}
	if least.due > limit {
		least = spare
	}
	*least = limiterEntry{client: client}
	return least
}
