package sqldb

import (
	"context"
	"database/sql/driver"
)

// A Sharer is a connection of an [Engine] that has CanShare.
type Sharer interface {
	BeginShared(ctx context.Context) (SharedTx, error)
}

// A SharedTx is a transaction in which unrelated writes run one after another. Call its methods
// inside sql.Conn.Raw.
type SharedTx interface {
	driver.Tx
	// Keep accepts the latest write. It fails if that could not have been committed alone.
	Keep() error
	// Undo goes back to the last Keep that succeeded. It fails if the transaction is lost.
	Undo() error
}
