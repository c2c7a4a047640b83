// Package sqlgate is what workers, streaming and the two drivers share: what kind each database is,
// and how many users it has at once. It imports no driver.
package sqlgate

import (
	"container/list"
	"database/sql"
	"sync"
	"time"
)

// A Gate admits each database's users in order of arrival. It remembers a database only while that
// has users, so it can be a package variable. The zero value works, from any goroutine.
type Gate struct {
	mu    sync.Mutex
	lines map[*sql.DB]*line
}

type line struct {
	places, inside int
	waiting        list.List // of *Ticket
}

// A Ticket is one user's place, inside a gate or in the line before it.
type Ticket struct {
	// Admitted is closed once the user is inside. It is nil if the user never had to wait.
	Admitted chan struct{}

	gate  *Gate
	db    *sql.DB
	since time.Time     // when it joined the line
	place *list.Element // nil once inside
}

// Join takes one of db's places, or else a place in its line, and never blocks. It returns nil if
// backlog users are waiting already.
func (g *Gate) Join(db *sql.DB, places, backlog int) *Ticket {
	g.mu.Lock()
	defer g.mu.Unlock()
	l := g.lines[db]
	if l == nil {
		if g.lines == nil {
			g.lines = map[*sql.DB]*line{}
		}
		l = new(line)
		g.lines[db] = l
	}
	l.places = places
	l.admit()
	t := &Ticket{gate: g, db: db}
	switch {
	case l.inside < places:
		l.inside++
	case l.waiting.Len() < backlog:
		t.Admitted, t.place, t.since = make(chan struct{}), l.waiting.PushBack(t), time.Now()
	default:
		return nil
	}
	return t
}

// Lag returns how long the first in db's line has waited.
func (g *Gate) Lag(db *sql.DB) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	if l := g.lines[db]; l != nil && l.waiting.Len() > 0 {
		return time.Since(l.waiting.Front().Value.(*Ticket).since)
	}
	return 0
}

// Leave gives up the place, whether inside or in line. Call it exactly once.
func (t *Ticket) Leave() {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	l := t.gate.lines[t.db]
	if t.place != nil {
		l.waiting.Remove(t.place)
		return
	}
	l.inside--
	if l.admit(); l.inside == 0 {
		delete(t.gate.lines, t.db)
	}
}

func (l *line) admit() {
	for l.inside < l.places && l.waiting.Len() > 0 {
		t := l.waiting.Remove(l.waiting.Front()).(*Ticket)
		t.place = nil
		l.inside++
		close(t.Admitted)
	}
}
