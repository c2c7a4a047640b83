// Package sqlscan moves values between Go and database/sql, with the same results on SQLite and
// PostgreSQL.
package sqlscan

import (
	"database/sql"
	"fmt"
	"reflect"
)

// A Reader reads the rows of one query as values of T: a struct, a single value or a workers.Row.
type Reader[T any] struct {
	rows  *sql.Rows
	names []string
	raw   []any // the driver's values
	dests []any // pointers into raw
	row   T
	fill  func() error // row, from raw
}

// New plans the reading of rows. It fails if their columns do not fit T.
func New[T any](rows *sql.Rows) (*Reader[T], error) {
	names, err := rows.Columns()
	if err != nil {
		return nil, closedBy(rows, err)
	}
	both := make([]any, 2*len(names))
	r := &Reader[T]{rows: rows, names: names, raw: both[:len(names)], dests: both[len(names):]}
	for i := range r.raw {
		r.dests[i] = &r.raw[i]
	}
	if p := reflect.ValueOf(&r.row); p.CanConvert(reflect.TypeFor[*row]()) {
		return r, r.planRow(p.Convert(reflect.TypeFor[*row]()).Interface().(*row))
	}
	return r, r.planFields(reflect.ValueOf(&r.row).Elem())
}

// Read converts the current row, and says roughly how many bytes it refers to. The next call
// overwrites *row, but nothing that it refers to.
func (r *Reader[T]) Read() (row *T, size int, err error) {
	// Converting afterwards is faster than Scan's own way, which takes numbers through strings.
	// It also keeps a Scanner's panic out of Scan, where it would leave the rows locked for good.
	if err := r.rows.Scan(r.dests...); err != nil {
		return nil, 0, closedBy(r.rows, err)
	}
	for _, v := range r.raw {
		switch v := v.(type) {
		case string:
			size += len(v)
		case []byte:
			size += len(v)
		}
	}
	var zero T
	r.row = zero
	return &r.row, size, r.fill()
}

// closedBy prefers the reason that rows were closed to the complaint that they are.
func closedBy(rows *sql.Rows, err error) error {
	if cause := rows.Err(); cause != nil {
		return cause
	}
	return err
}

func (r *Reader[T]) planFields(row reflect.Value) error {
	p, err := planFor(row.Type(), r.names)
	if err != nil {
		return err
	}
	fields := make([]field, len(p.targets))
	for i, to := range p.targets {
		if fields[i] = (field{row, to.set}); len(to.index) > 0 {
			fields[i].dst = row.FieldByIndex(to.index)
		}
		if to.array {
			if fields[i].set, err = r.planArray(i, to.t, to.set); err != nil {
				return err
			}
		}
	}
	r.fill = func() error {
		for i, f := range fields {
			if err := f.set(f.dst, r.raw[i]); err != nil {
				return fmt.Errorf("sql: reading column %q into %s: %w", r.names[i], f.dst.Type(), err)
			}
		}
		return nil
	}
	return nil
}

// A field is a target in one Reader's row.
type field struct {
	dst reflect.Value
	set setter
}
