package workers

import "github.com/oneloop-go/oneloop/internal/jsonx"

// A Row is a row whose columns are not known in advance. As JSON it is an object, with its members
// in the columns' order.
type Row struct {
	Columns []string // shared by the rows of one query: do not change it
	Values  []any
}

// MarshalJSON implements json.Marshaler.
func (r Row) MarshalJSON() (text []byte, err error) {
	text = append(make([]byte, 0, 32*len(r.Columns)+2), '{')
	for i, name := range r.Columns {
		if i > 0 {
			text = append(text, ',')
		}
		text, _ = jsonx.Append(text, name) // a string always encodes
		if text, err = jsonx.Append(append(text, ':'), r.Values[i]); err != nil {
			return nil, err
		}
	}
	return append(text, '}'), nil
}
