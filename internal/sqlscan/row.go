package sqlscan

import (
	"encoding/json"
	"strconv"
	"strings"
)

// row has the shape of workers.Row, which this package cannot import.
type row struct {
	Columns []string
	Values  []any
}

func (r *Reader[T]) planRow(dst *row) error {
	types, err := r.rows.ColumnTypes()
	if err != nil {
		return closedBy(r.rows, err)
	}
	refiners := make([]func(any) any, len(types))
	for i, t := range types {
		refiners[i] = refinerFor(t.DatabaseTypeName())
	}
	r.fill = func() error {
		dst.Columns, dst.Values = r.names, make([]any, len(refiners))
		for i, refine := range refiners {
			dst.Values[i] = refine(r.raw[i])
		}
		return nil
	}
	return nil
}

// refinerFor returns what gives a value its column's declared type, where a driver does not.
// A value that does not fit, as any may in SQLite, is left as it is.
func refinerFor(declared string) func(any) any {
	if element, ok := strings.CutPrefix(declared, "_"); ok {
		return arrayOf(element, refinerFor(element))
	}
	switch name, _, _ := strings.Cut(declared, "("); strings.TrimSpace(name) {
	case "BOOL", "BOOLEAN":
		return truth
	case "TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE", "TIMESTAMP WITHOUT TIME ZONE", "DATETIME":
		return instant
	case "NUMERIC", "DECIMAL":
		return decimal
	case "FLOAT4":
		return single
	case "JSON", "JSONB":
		return document
	case "XML":
		return text
	}
	return inUTC
}

// decimal keeps every digit that counts: 12.50 is 12.5, as in SQLite.
func decimal(src any) any {
	s, ok := src.(string)
	if !ok || strings.Trim(s, "-.0123456789") != "" || !json.Valid([]byte(s)) {
		return src
	}
	if strings.Contains(s, ".") {
		s = strings.TrimSuffix(strings.TrimRight(s, "0"), ".")
	}
	return json.Number(s)
}

// single undoes the widening by which 0.1 becomes 0.10000000149011612.
func single(src any) any {
	if f, ok := src.(float64); ok && float64(float32(f)) == f {
		f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'g', -1, 32), 64) // it parses what was formatted
		return f
	}
	return src
}

func document(src any) any {
	data, _ := src.([]byte)
	if s, ok := src.(string); ok {
		data = []byte(s)
	}
	if json.Valid(data) {
		return json.RawMessage(data)
	}
	return src
}

func text(src any) any {
	if data, ok := src.([]byte); ok {
		return string(data)
	}
	return src
}
