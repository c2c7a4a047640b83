package workers

import (
	"fmt"

	"github.com/oneloop-go/oneloop/internal/jsonx"
)

// A Row is a row whose columns are not known in advance. As JSON it is an object, with its members
// in the columns' order.
//
// A value from a query is nil, an int64, a float64, a bool, a string, a []byte, a time.Time in UTC,
// a json.Number for an exact decimal, a json.RawMessage for a JSON column, or a []any of these for
// a PostgreSQL array.
//
// A numeric column is a json.Number on PostgreSQL, and an int64 or a float64 on SQLite. In JSON, bytes are
// base64, a time is RFC 3339, and a JSON column is the document itself. In CSV an array is its JSON text.
// In SQLite an expression has no declared type, so here a > b is 0 or 1, and max(created_at) is text.
// A bool or time.Time field of a struct gets the right value on both databases.
type Row struct {
	Columns []string // shared by the rows of one query: do not change it
	Values  []any
}

var appendName = jsonx.Encoder[string]()

// MarshalJSON implements json.Marshaler.
func (r Row) MarshalJSON() ([]byte, error) {
	return r.AppendJSON(make([]byte, 0, 24*len(r.Columns)+2))
}

// AppendJSON appends the row's JSON to dst. On failure it returns dst at its original length.
func (r Row) AppendJSON(dst []byte) (text []byte, err error) {
	if len(r.Values) != len(r.Columns) {
		return dst, fmt.Errorf("workers: a row has %d values for %d columns", len(r.Values), len(r.Columns))
	}
	text = append(dst, '{')
	for i := range r.Columns {
		if i > 0 {
			text = append(text, ',')
		}
		text, _ = appendName(text, &r.Columns[i]) // a string always encodes
		if text, err = jsonx.Append(append(text, ':'), r.Values[i]); err != nil {
			return dst, fmt.Errorf("column %q: %w", r.Columns[i], err)
		}
	}
	return append(text, '}'), nil
}
