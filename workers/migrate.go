package workers

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// ErrNewerSchema means that a database has been through more steps than [Migrate] was given.
var ErrNewerSchema = errors.New("the database is from a newer version of this program")

// Migrate runs those of steps that a SQLite or PostgreSQL database has not been through, all in
// one transaction, and keeps their count in the table schema_version. A step is one or more
// statements. Append steps, and never change one that has been released.
//
// Processes that call it at once take turns. It blocks, so call it before the loop runs, or in a job.
func Migrate(ctx context.Context, db *sql.DB, steps ...string) error {
	if err := migrate(ctx, db, steps); err != nil {
		return fmt.Errorf("workers: migrate: %w", err)
	}
	return nil
}

func migrate(ctx context.Context, db *sql.DB, steps []string) error {
	const create = "create table if not exists schema_version (id integer primary key check (id = 1), version integer not null)"
	if _, err := db.ExecContext(ctx, create); err != nil {
		// Of two that make a table at once, PostgreSQL fails one, by when the table is there.
		if _, err := db.ExecContext(ctx, create); err != nil {
			return err
		}
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // Whatever made it necessary is the error to report.

	// Writing the row locks it until the commit.
	done, err := ScanOne[uint](ctx, tx, `insert into schema_version values (1, 0)
		on conflict (id) do update set version = schema_version.version returning version`)
	if err != nil {
		return err
	}
	if done > uint(len(steps)) {
		return fmt.Errorf("%w: its schema is at step %d, and this version ends at step %d", ErrNewerSchema, done, len(steps))
	}
	for i := int(done); i < len(steps); i++ {
		if _, err := tx.ExecContext(ctx, steps[i]); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	if _, err := tx.ExecContext(ctx, "update schema_version set version = $1", len(steps)); err != nil {
		return err
	}
	return tx.Commit()
}
