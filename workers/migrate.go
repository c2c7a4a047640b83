package workers

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/oneloop-go/oneloop/internal/sqldb"
)

// ErrNewerSchema means that a database has been through more steps than [Migrate] was given.
var ErrNewerSchema = errors.New("the database is from a newer version of this program")

// Migrate runs those of steps that a SQLite or PostgreSQL database has not been through, and keeps
// their count in the table schema_version. A step is one or more statements. Append steps, and
// never change one that has been released.
//
// The steps share one transaction. If the database cannot run one of them in the same transaction
// as the steps before it, those are committed first.
//
// Processes that call it at once take turns. While a table is in use it keeps trying, until ctx
// ends. It blocks, so call it before the loop runs, or in a job.
//
// Earlier steps are committed first when a step uses an enum value that one of them added, or on SQLite
// when one step drops a table and another may cascade. On SQLite nothing cascades in a step that drops a
// table, and the step fails if it would leave a broken foreign key. On PostgreSQL each attempt to lock a
// busy table holds up other queries for 0.2 s, and every tenth for 1.2 s.
func Migrate(ctx context.Context, db *sql.DB, steps ...string) error {
	if err := migrate(ctx, db, steps); err != nil {
		return fmt.Errorf("workers: migrate: %w", asCancellation(ctx, err))
	}
	return nil
}

// A migration runs steps on one connection.
type migration struct {
	conn   *sql.Conn
	steps  []string
	sqlite bool
	waits  int // attempts that gave up on a lock
}

// A splitError says that a transaction must end before the step at this index.
type splitError int

func (splitError) Error() string { return "the steps need separate transactions" }

func migrate(ctx context.Context, db *sql.DB, steps []string) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	engine, err := sqldb.Of(db).Identify(ctx, conn)
	if err != nil {
		return err
	}
	m := &migration{conn: conn, steps: steps, sqlite: engine.SQLite}
	for end := len(steps); ; {
		done, err := m.version(ctx)
		if err == nil {
			if done == len(steps) {
				return nil
			}
			if done >= end {
				end = len(steps)
			}
			err = m.apply(ctx, done, end)
		}
		if split, ok := errors.AsType[splitError](err); ok {
			end = int(split)
		} else if isLocked(err) {
			m.waits++
			select {
			case <-time.After(min(time.Duration(m.waits)*lockWait, time.Second)):
			case <-ctx.Done():
				return err
			}
		} else if err != nil {
			return err
		}
	}
}

// version returns the number of steps that the database has been through.
func (m *migration) version(ctx context.Context) (int, error) {
	const create = "create table if not exists schema_version (id integer primary key check (id = 1), version integer not null)"
	if _, err := m.conn.ExecContext(ctx, create); err != nil {
		// Of two that make a table at once, PostgreSQL fails one, by when the table is there.
		if _, err := m.conn.ExecContext(ctx, create); err != nil {
			return 0, err
		}
	}
	done, err := ScanOne[uint](ctx, m.conn, "select coalesce(max(version), 0) from schema_version")
	if done > uint(len(m.steps)) {
		return 0, fmt.Errorf("%w: its schema is at step %d, and this version ends at step %d", ErrNewerSchema, done, len(m.steps))
	}
	return int(done), err
}

// apply runs steps[from:to] in one transaction, unless another process has moved on from there.
func (m *migration) apply(ctx context.Context, from, to int) error {
	run := m.runOnPostgres
	if m.sqlite {
		restore, err := m.suspendForeignKeys(ctx, from, to)
		if err != nil {
			return err
		}
		if run = m.runEach; restore != nil {
			defer restore()
			run = m.runWithoutForeignKeys
		}
	}
	tx, err := beginTx(ctx, m.conn)
	if err != nil {
		return err
	}
	defer tx.end()

	// Writing the row locks it until the commit.
	done, err := ScanOne[int](ctx, tx, `insert into schema_version values (1, 0)
		on conflict (id) do update set version = schema_version.version returning version`)
	if err != nil || done != from {
		return err
	}
	if err := run(ctx, tx.Tx, from, to); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, "update schema_version set version = $1", to); err != nil {
		return err
	}
	return tx.Commit()
}

func (m *migration) runEach(ctx context.Context, tx *sql.Tx, from, to int) error {
	for i := from; i < to; i++ {
		_, err := tx.ExecContext(ctx, m.steps[i])
		// PostgreSQL wants a commit before a new enum value is used, and before a table with deferred checks is altered.
		if state := sqlState(err); i > from && (state == "55P04" || state == "55006") {
			return splitError(i)
		}
		if err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return nil
}

// While a step waits for a table in PostgreSQL, all other users of the table wait behind it.
const (
	lockWait = 200 * time.Millisecond
	// longLockWait is for every tenth attempt. It outlasts the second after which autovacuum gives way.
	longLockWait = 1200 * time.Millisecond
)

func (m *migration) runOnPostgres(ctx context.Context, tx *sql.Tx, from, to int) error {
	wait := lockWait
	if m.waits%10 == 9 {
		wait = longLockWait
	}
	if _, err := tx.ExecContext(ctx, fmt.Sprintf("set local lock_timeout = %d", wait.Milliseconds())); err != nil {
		return err
	}
	if err := m.runEach(ctx, tx, from, to); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, "set constraints all immediate") // they may take longer than a commit is given
	return err
}

// isLocked reports whether err is a failure to get a lock: PostgreSQL's timeout or deadlock, or SQLITE_BUSY.
func isLocked(err error) bool {
	var coded interface{ Code() int }
	state := sqlState(err)
	return state == "55P03" || state == "40P01" || errors.As(err, &coded) && coded.Code()&0xff == 5
}

// sqlState returns PostgreSQL's code for err, or "".
func sqlState(err error) string {
	var coded interface{ SQLState() string }
	if errors.As(err, &coded) {
		return coded.SQLState()
	}
	return ""
}
