package streaming

import (
	"github.com/oneloop-go/oneloop/internal/jsonx"
	"github.com/oneloop-go/oneloop/workers"
)

const (
	jsonType   = "application/json"
	ndjsonType = "application/x-ndjson"
)

// JSON is the body of a JSON array. It has the same bytes as the rows encoded all at once.
func JSON[T any](rows Source[T]) Body {
	return encoded(rows, jsonType, ".json", func() (encoder[T], error) {
		return bracketed('[', ']', jsonEncoder[T]()), nil
	})
}

// NDJSON is the body of one JSON value on each line.
func NDJSON[T any](rows Source[T]) Body {
	return encoded(rows, ndjsonType, ".ndjson", func() (encoder[T], error) {
		encode := jsonEncoder[T]()
		return encoder[T]{row: func(dst []byte, row *T, _ bool) ([]byte, error) {
			dst, err := encode(dst, row)
			return append(dst, '\n'), err
		}}, nil
	})
}

// A Member is one name and value of a JSON object.
type Member[V any] struct {
	Name  string
	Value V
}

// JSONObject is the body of one JSON object, with its members in the source's order. It does not
// check that their names differ.
func JSONObject[V any](members Source[Member[V]]) Body {
	return encoded(members, jsonType, ".json", func() (encoder[Member[V]], error) {
		name, value := jsonx.Encoder[string](), jsonx.Encoder[V]()
		return bracketed('{', '}', func(dst []byte, m *Member[V]) ([]byte, error) {
			dst, _ = name(dst, &m.Name) // a string always encodes
			return value(append(dst, ':'), &m.Value)
		}), nil
	})
}

func bracketed[T any](opening, closing byte, encode func([]byte, *T) ([]byte, error)) encoder[T] {
	return encoder[T]{
		row: func(dst []byte, row *T, first bool) ([]byte, error) {
			if first {
				return encode(append(dst, opening), row)
			}
			return encode(append(dst, ','), row)
		},
		end: func(dst []byte, empty bool) []byte {
			if empty {
				dst = append(dst, opening)
			}
			return append(dst, closing)
		},
	}
}

// jsonEncoder spares a Row the second pass with which a marshaler's output is checked.
func jsonEncoder[T any]() func([]byte, *T) ([]byte, error) {
	var forRows any = func(dst []byte, row *workers.Row) ([]byte, error) { return row.AppendJSON(dst) }
	if encode, ok := forRows.(func([]byte, *T) ([]byte, error)); ok {
		return encode
	}
	return jsonx.Encoder[T]()
}
