package postgres

import (
	"testing"
	"time"
)

// ShortenTimeouts lasts until the test ends.
func ShortenTimeouts(t *testing.T) {
	answer, rollback := answerTimeout, rollbackTimeout
	answerTimeout, rollbackTimeout = time.Second, 10*time.Millisecond
	t.Cleanup(func() { answerTimeout, rollbackTimeout = answer, rollback })
}

// ExpireCaches makes each use of a connection its first with an empty cache, until the test ends.
func ExpireCaches(t *testing.T) {
	life := cacheLife
	cacheLife = -1
	t.Cleanup(func() { cacheLife = life })
}
