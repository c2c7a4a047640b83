package api_test

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// optional tells a null from a value that was left out.
type optional[T any] struct {
	Set   bool
	Value *T
}

func (o *optional[T]) UnmarshalJSON(data []byte) error {
	o.Set = true
	return json.Unmarshal(data, &o.Value)
}

func (o optional[T]) MarshalJSON() ([]byte, error) { return json.Marshal(o.Value) }

// checked is an optional that shows its value to rules.
type checked[T any] struct{ optional[T] }

func (c checked[T]) ValidatorValue() any { return c.Value }

// blank shows rules a bare nil when it has no value.
type blank[T any] struct{ optional[T] }

func (b blank[T]) ValidatorValue() any {
	if b.Value == nil {
		return nil
	}
	return *b.Value
}

// nullable is an optional that keeps its value under the key true.
type nullable[T any] map[bool]T

func (n *nullable[T]) UnmarshalJSON(data []byte) error {
	var v T
	err := json.Unmarshal(data, &v)
	*n = nullable[T]{string(data) != "null": v}
	return err
}

func (n nullable[T]) MarshalJSON() ([]byte, error) { return json.Marshal(n[true]) }

type Status string

// color has a schema, and no code that enforces it.
type color string

func (color) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Enum: []any{"a", "ab", "red"}}
}

// level is a byte that is text in JSON.
type level uint8

var levels = []string{"a", "ab", "abc"}

func (l level) MarshalText() ([]byte, error) { return []byte(levels[l]), nil }

func (l *level) UnmarshalText(text []byte) error {
	i := slices.Index(levels, string(text))
	if i < 0 {
		return errors.New("no such level")
	}
	*l = level(i)
	return nil
}

type byCode struct {
	Code string `path:"code"`
}
