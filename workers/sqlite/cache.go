package sqlite

import (
	"container/list"
	"context"
	"database/sql/driver"
	"slices"
	"strings"
)

// The most that a connection keeps prepared.
const (
	cachedStatements = 128
	cachedText       = 256 << 10 // bytes of SQL
)

// A statement is a string of SQL, ready to run. SQLite prepares it again if the schema changes.
type statement struct {
	key        statementKey
	sql        string // with its comparisons of times rewritten
	script     bool   // it is several statements
	countsRows bool
	prepared   driverStmt // nil unless it is in the cache
	inUse      bool
}

// A statementKey is all that the rewriting depends on.
type statementKey struct {
	query string
	times string // the arguments' names, and which are times; empty if none is
}

func keyOf(query string, args []driver.NamedValue) statementKey {
	if !slices.ContainsFunc(args, isTime) {
		return statementKey{query: query}
	}
	times := make([]byte, 0, 64)
	for _, arg := range args {
		if times = append(times, arg.Name...); isTime(arg) {
			times = append(times, 1)
		}
		times = append(times, 0)
	}
	return statementKey{query, string(times)}
}

// A cache holds the statements that a connection has used most recently.
type cache struct {
	byKey  map[statementKey]*list.Element
	recent list.List // of *statement, the latest first
	text   int
}

// statement returns query as a statement that is in use, until the caller says otherwise.
func (c *conn) statement(query string, args []driver.NamedValue) (*statement, error) {
	key := keyOf(query, args)
	if at := c.cache.byKey[key]; at != nil {
		s := at.Value.(*statement)
		if s.inUse { // its rows are still open
			return &statement{sql: s.sql, countsRows: s.countsRows}, nil
		}
		c.cache.recent.MoveToFront(at)
		s.inUse = true
		return s, nil
	}
	s := &statement{key: key, sql: compareInstants(query, args), script: isScript(query), countsRows: countsRows(query), inUse: true}
	// Other kinds are rare, and a pragma may act as it is prepared.
	if s.script || !startsWith(query, "select", "with", "values", "insert", "replace", "update", "delete", "savepoint", "release") || !c.cache.makeRoom(len(s.sql)) {
		return s, nil
	}
	// The driver would take space after a semicolon for another statement, and prepare nothing.
	prepared, err := c.driverConn.PrepareContext(context.Background(), strings.TrimRight(s.sql, spaces))
	if err != nil {
		return nil, err
	}
	s.prepared, s.key.query = prepared.(driverStmt), strings.Clone(query)
	c.cache.add(s)
	return s, nil
}

func (c *cache) add(s *statement) {
	if c.byKey == nil {
		c.byKey = map[statementKey]*list.Element{}
	}
	c.byKey[s.key] = c.recent.PushFront(s)
	c.text += len(s.sql)
}

// makeRoom drops old statements until one with this much text fits, and reports whether it does.
func (c *cache) makeRoom(text int) bool {
	if text > cachedText {
		return false
	}
	for at := c.recent.Back(); c.recent.Len() >= cachedStatements || c.text+text > cachedText; {
		if at == nil {
			return false
		}
		oldest := at
		if at = at.Prev(); !oldest.Value.(*statement).inUse {
			c.drop(oldest)
		}
	}
	return true
}

func (c *cache) drop(at *list.Element) {
	s := c.recent.Remove(at).(*statement)
	delete(c.byKey, s.key)
	c.text -= len(s.sql)
	_ = s.prepared.Close() // it can only repeat the error of its last run
}

func (c *cache) clear() {
	for c.recent.Len() > 0 {
		c.drop(c.recent.Back())
	}
}
