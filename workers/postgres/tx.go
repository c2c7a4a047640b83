package postgres

import (
	"context"
	"database/sql/driver"
	"fmt"
	"time"

	"github.com/oneloop-go/oneloop/workers"
)

var (
	// answerTimeout is how long the server has for a begin, a commit or a ping, before it is asked to stop.
	answerTimeout = 10 * time.Second
	// rollbackTimeout is shorter, since cutting the connection rolls back too.
	rollbackTimeout = 2 * time.Second
)

// A tx has a time limit on its beginning and its end. pgx runs both under the context of the beginning.
type tx struct {
	inner  driver.Tx
	conn   *conn
	ctx    context.Context
	cancel context.CancelFunc
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	t := &tx{conn: c}
	t.ctx, t.cancel = context.WithCancel(ctx)
	err := t.within(answerTimeout, "begin", func() (err error) {
		t.inner, err = c.pgxConn.BeginTx(t.ctx, options)
		return err
	})
	if err != nil {
		t.cancel()
		return nil, err
	}
	return t, nil
}

func (t *tx) Commit() error {
	defer t.cancel()
	unsent := t.conn.Conn().IsClosed() || t.ctx.Err() != nil
	unknown := false
	err := t.within(answerTimeout, "commit", func() error {
		err := t.inner.Commit()
		unknown = err != nil && !unsent && t.conn.unanswered(err)
		return err
	})
	if unknown {
		return fmt.Errorf("%w: %w", workers.ErrOutcomeUnknown, err)
	}
	return err
}

func (t *tx) Rollback() error {
	defer t.cancel()
	return t.within(rollbackTimeout, "rollback", t.inner.Rollback)
}

func (t *tx) within(limit time.Duration, name string, run func() error) error {
	timer := time.AfterFunc(limit, t.cancel)
	err := run()
	if late := !timer.Stop(); late && err != nil {
		return fmt.Errorf("postgres: the server did not finish a %s in %v", name, limit) // and nobody cancelled it
	}
	return err
}
