package workers_test

import (
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

func TestMaxWaitRefusesOnlyItsOwnJobsWhileItLasts(t *testing.T) {
	inBubble(t, func(t *testing.T, c *loop.Task, pool *workers.Pool) {
		request, end := loop.WithCancel(c)
		limited, gate := workers.WithMaxWait(request, time.Second), make(chan struct{})
		defer close(gate)
		workers.Do(c, pool, gated(gate))
		workers.Do(c, pool, gated(gate))
		_ = loop.Sleep(c, 2*time.Second)
		if err := workers.Do(limited, pool, gated(gate)).Err(c); !errors.Is(err, workers.ErrOverloaded) || pool.Stats().Refused != 1 {
			t.Errorf("got %v", err)
		}
		detached := loop.Detach(limited)
		if end(); workers.Do(detached, pool, gated(gate)).State() != loop.Pending || pool.Stats().Queued != 2 {
			t.Error("detached work was refused")
		}
	})
}

func TestMaxWaitAppliesToADatabasesLine(t *testing.T) {
	withAccounts(t, func(t *testing.T, c *loop.Task, db *sql.DB) {
		db.SetMaxOpenConns(1)
		release := holdTx(t, c, db)
		waiting := workers.Exec(c, db, "delete from accounts")
		_ = loop.Sleep(c, time.Millisecond)
		refused := workers.Exec(workers.WithMaxWait(c, 0), db, "delete from accounts")
		release()
		if err := refused.Err(c); !errors.Is(err, workers.ErrOverloaded) || waiting.Err(c) != nil {
			t.Errorf("got %v", err)
		}
	})
}
