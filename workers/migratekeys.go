package workers

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"regexp"
	"slices"
)

// SQLite alters most of a table by copying it and dropping the original. With foreign keys on, the
// drop first deletes every row, and so cascades. Steps that drop a table therefore run with foreign
// keys off, which can be changed only outside a transaction, and the keys are checked afterwards.

var (
	dropsTable = regexp.MustCompile(`(?is)\bdrop(\s|--[^\n]*\n|/\*.*?\*/)+table\b`)
	keyAction  = regexp.MustCompile(`(?i)\bon\s+(delete|update)\b`)
	changesRow = regexp.MustCompile(`(?i)\b(delete|update|replace)\b`)
)

// suspendForeignKeys turns them off if steps[from:to] need that. Otherwise restore is nil.
func (m *migration) suspendForeignKeys(ctx context.Context, from, to int) (restore func(), _ error) {
	if !slices.ContainsFunc(m.steps[from:to], dropsTable.MatchString) {
		return nil, nil
	}
	if on, err := ScanOne[bool](ctx, m.conn, "pragma foreign_keys"); !on {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	if _, err := m.conn.ExecContext(ctx, "pragma foreign_keys = off"); err != nil {
		return nil, err
	}
	return func() {
		if on, _ := ScanOne[bool](ctx, m.conn, "pragma foreign_keys = on; pragma foreign_keys"); !on {
			_ = m.conn.Raw(func(any) error { return driver.ErrBadConn }) // keeps it out of the pool
		}
	}, nil
}

func (m *migration) runWithoutForeignKeys(ctx context.Context, tx *sql.Tx, from, to int) error {
	// A key that was broken before is not the steps' fault, nor is a schema that cannot be checked.
	before, _ := brokenKeys(ctx, tx)
	for i := from; i < to; i++ {
		if err := m.runEach(ctx, tx, i, i+1); err != nil {
			return err
		}
		needed, err := needsKeyActions(ctx, tx, m.steps[i])
		if err != nil {
			return err
		}
		if needed {
			return splitError(max(i, from+1))
		}
	}
	after, err := brokenKeys(ctx, tx)
	for key, rows := range after {
		if rows > before[key] {
			return fmt.Errorf("after step %d, %d rows of %q would break its foreign key to %q; "+
				"a step that drops a table does not cascade, so it must change those rows itself", to, rows-before[key], key.Child, key.Parent)
		}
	}
	return err
}

// needsKeyActions reports whether step drops no table, and may count on a cascade or a set null.
func needsKeyActions(ctx context.Context, tx *sql.Tx, step string) (bool, error) {
	if dropsTable.MatchString(step) || !changesRow.MatchString(keyAction.ReplaceAllString(step, "")) {
		return false, nil
	}
	return ScanOne[bool](ctx, tx, `select count(*) > 0 from sqlite_master t, pragma_foreign_key_list(t.name) k
		where t.type = 'table' and (k.on_delete not in ('NO ACTION', 'RESTRICT') or k.on_update not in ('NO ACTION', 'RESTRICT'))`)
}

type foreignKey struct{ Child, Parent string }

// brokenKeys counts the rows that refer to no row.
func brokenKeys(ctx context.Context, tx *sql.Tx) (map[foreignKey]int, error) {
	found, err := ScanAll[struct {
		foreignKey
		Count int
	}](ctx, tx, `select "table" as child, parent, count(*) as count from pragma_foreign_key_check group by 1, 2`)
	counts := map[foreignKey]int{}
	for _, broken := range found {
		counts[broken.foreignKey] = broken.Count
	}
	return counts, err
}
