// Package sqlscan moves values between Go and database/sql, with the same results on SQLite and
// PostgreSQL.
package sqlscan

import (
	"database/sql"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/oneloop-go/oneloop/internal/columns"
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
	r := &Reader[T]{rows: rows, names: names, raw: make([]any, len(names)), dests: make([]any, len(names))}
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
	targets, err := targetsOf(row, r.names)
	if err != nil {
		return err
	}
	setters := make([]setter, len(targets))
	for i, target := range targets {
		if setters[i] = setterFor(target.Type()); setters[i] == nil {
			return fmt.Errorf("sql: column %q cannot be read into %s, which is no sql.Scanner", r.names[i], target.Type())
		}
		if t := target.Type(); isSlice(t) || t.Kind() == reflect.Interface {
			if setters[i], err = r.planArray(i, t, setters[i]); err != nil {
				return err
			}
		}
	}
	r.fill = func() error {
		for i, set := range setters {
			if err := set(targets[i], r.raw[i]); err != nil {
				return fmt.Errorf("sql: reading column %q into %s: %w", r.names[i], targets[i].Type(), err)
			}
		}
		return nil
	}
	return nil
}

// targetsOf returns the part of row that each column goes to.
func targetsOf(row reflect.Value, names []string) ([]reflect.Value, error) {
	t := row.Type()
	if len(names) == 1 && setterFor(t) != nil {
		return []reflect.Value{row}, nil
	}
	if t.Kind() != reflect.Struct || t == timeType {
		return nil, fmt.Errorf("sql: the columns (%s) cannot be read into %s; use a struct or workers.Row", strings.Join(names, ", "), t)
	}
	fields := fieldsOf(t)
	targets := make([]reflect.Value, len(names))
	taken := make(map[string]bool, len(names))
	for i, name := range names {
		key := columns.Fold(name)
		switch matches := fields[key]; {
		case len(matches) == 0:
			return nil, fmt.Errorf("sql: %s has no field for column %q; add one, or rename the column with AS", t, name)
		case len(matches) > 1:
			return nil, fmt.Errorf("sql: %s has %d fields for column %q; tell them apart with db tags", t, len(matches), name)
		case taken[key]:
			return nil, fmt.Errorf("sql: the result has two columns named %q; rename one with AS", name)
		default:
			targets[i], taken[key] = row.FieldByIndex(matches[0].Index), true
		}
	}
	return targets, nil
}

var fieldCache sync.Map // of fieldsOf

// fieldsOf groups a struct's columns by their folded names.
func fieldsOf(t reflect.Type) map[string][]columns.Column {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.(map[string][]columns.Column)
	}
	fields := map[string][]columns.Column{}
	for _, c := range columns.Of(t, "db", true) {
		key := columns.Fold(c.Name)
		fields[key] = append(fields[key], c)
	}
	fieldCache.Store(t, fields)
	return fields
}
