package streaming

import (
	"io"
	"reflect"

	"github.com/oneloop-go/oneloop/internal/csvx"
	"github.com/oneloop-go/oneloop/workers"
)

// CSV is the body of a header and one line for each row. T is a struct, a pointer to one, or
// [workers.Row]. A column is named by its csv tag, or else its json tag, or else its field.
//
// Text that a spreadsheet would run as a formula gets an apostrophe before it. [Decode] takes that
// away again, and gives the values that were written.
func CSV[T any](rows Source[T]) Body {
	return encoded(rows, "text/csv; charset=utf-8", ".csv", func() (encoder[T], error) {
		t := reflect.TypeFor[T]()
		if t == reflect.TypeFor[workers.Row]() || t == reflect.TypeFor[*workers.Row]() {
			t = reflect.TypeFor[csvx.Table]()
		}
		w, err := csvx.NewWriter(t)
		return encoder[T]{
			row: func(dst []byte, row *T, first bool) ([]byte, error) {
				switch row := any(row).(type) {
				case *workers.Row:
					return w.Table(dst, csvx.Table(*row))
				case **workers.Row:
					if *row != nil {
						return w.Table(dst, csvx.Table(**row))
					}
				}
				if first {
					dst = w.Header(dst)
				}
				return w.Struct(dst, reflect.ValueOf(row).Elem())
			},
			end: func(dst []byte, empty bool) []byte {
				if empty {
					return w.Header(dst)
				}
				return dst
			},
		}, err
	})
}

// decodeCSV puts the rows of UTF-8 text. Tabs says that its type or name is that of TSV.
func decodeCSV[T any](f *flow, text io.Reader, tabs bool, opts DecodeOptions, put func(*T) error) (err error) {
	options := csvx.Options{MaxRow: opts.MaxRow, Comma: opts.Comma, Decimal: opts.Decimal, Tabs: tabs}
	switch putRow := any(put).(type) {
	case func(*workers.Row) error:
		err = csvx.Read(text, options, func(row *csvx.Table) error { return putRow((*workers.Row)(row)) }, f.pace)
	case func(**workers.Row) error:
		err = csvx.Read(text, options, func(row *csvx.Table) error { return putRow(new(new(workers.Row(*row)))) }, f.pace)
	default:
		err = csvx.Read(text, options, put, f.pace)
	}
	if fault, ok := err.(*csvx.Fault); ok { //nolint:errorlint // Read does not wrap its own faults
		return &InputError{Row: fault.Row, Line: fault.Line, Field: fault.Field, Reason: fault.Reason, Status: fault.Status}
	}
	return err
}
