package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"

	"modernc.org/sqlite"

	"github.com/oneloop-go/oneloop/internal/sqldb"
)

// canShare reports whether query is one statement that does the same inside a transaction as outside.
func canShare(query string) bool { return !isScript(query) && countsRows(query) }

// BeginShared implements [sqldb.Sharer].
func (c *conn) BeginShared(ctx context.Context) (sqldb.SharedTx, error) {
	if _, err := c.BeginTx(ctx, driver.TxOptions{}); err != nil {
		return nil, err
	}
	return &sharedTx{tx: c.tx}, nil
}

// A sharedTx has a savepoint after the last write that it keeps.
type sharedTx struct {
	*tx
	marked bool
}

func (t *sharedTx) Keep() error {
	// A later write could mend the key, and so save one that would have failed alone.
	if broken, _, err := t.conn.Status(sqlite.DBStatusDeferredFKs, false); broken != 0 || err != nil {
		return errors.New("sqlite: a deferred foreign key is broken")
	}
	if t.marked {
		if err := t.exec("release oneloop_write"); err != nil {
			return err
		}
	}
	err := t.exec("savepoint oneloop_write")
	if t.marked = true; err != nil {
		t.fail() // Undo would have nothing to go back to
	}
	return err
}

func (t *sharedTx) Undo() error { return t.exec("rollback to oneloop_write") }

func (t *sharedTx) exec(query string) error {
	_, err := t.conn.ExecContext(context.Background(), query, nil)
	return err
}
