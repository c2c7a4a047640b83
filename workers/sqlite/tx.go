package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"

	"github.com/oneloop-go/oneloop/workers"
)

var errRolledBack = errors.New("sqlite: the transaction is rolled back, since one of its statements was interrupted or ended it")

// A tx is all or nothing. SQLite rolls a transaction back by itself after an interrupted write, a
// full disk or an "or rollback" conflict, and would then commit each later statement alone.
type tx struct {
	inner  driver.Tx
	conn   *conn
	ctx    context.Context
	broken bool
}

// failed reports whether t can only be rolled back. Like fail, it accepts a nil t.
func (t *tx) failed() bool { return t != nil && t.broken }

func (t *tx) fail() {
	if t != nil {
		t.broken = true
	}
}

// watchTransactions sets hooks, which run inside the statement that commits or rolls back.
func (c *conn) watchTransactions() {
	c.RegisterRollbackHook(func() { c.tx.fail() })
	c.RegisterCommitHook(func() int32 {
		if c.tx != nil {
			return 1 // not from Commit, so it becomes a rollback
		}
		if r := c.running; r != nil {
			r.committed = true
			workers.Rest(r.ctx) // the disk is next
		}
		return 0
	})
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	r := newRun(ctx)
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	c.enter(&r)
	defer c.leave()
	inner, err := c.driverConn.BeginTx(context.Background(), options)
	if err != nil {
		return nil, r.failure(err)
	}
	c.tx = &tx{inner: inner, conn: c, ctx: r.ctx}
	return c.tx, nil
}

func (t *tx) Commit() error {
	if t.broken {
		return errors.Join(errRolledBack, t.Rollback())
	}
	t.conn.tx = nil
	workers.Rest(t.ctx)
	return t.inner.Commit()
}

func (t *tx) Rollback() error {
	t.conn.tx = nil
	if err := t.inner.Rollback(); !t.broken { // or else SQLite may have nothing left to roll back
		return err
	}
	return nil
}
