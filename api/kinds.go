package api

import (
	"encoding"
	stdjson "encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

var (
	timeType        = reflect.TypeFor[time.Time]()
	durationType    = reflect.TypeFor[time.Duration]()
	numberType      = reflect.TypeFor[stdjson.Number]()
	textUnmarshaler = reflect.TypeFor[encoding.TextUnmarshaler]()

	jsonMethods = [...][]reflect.Type{
		inbound:  {reflect.TypeFor[json.Unmarshaler](), reflect.TypeFor[json.UnmarshalerFrom]()},
		outbound: {reflect.TypeFor[json.Marshaler](), reflect.TypeFor[json.MarshalerTo]()},
	}
	textMethods = [...][]reflect.Type{
		inbound:  {textUnmarshaler},
		outbound: {reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextAppender]()},
	}
)

func ownJSON(t reflect.Type, way direction) bool {
	return slices.ContainsFunc(jsonMethods[way], reflect.PointerTo(t).Implements)
}

func ownText(t reflect.Type, way direction) bool {
	return slices.ContainsFunc(textMethods[way], reflect.PointerTo(t).Implements)
}

func readsItself(t reflect.Type) bool { return ownJSON(t, inbound) || ownText(t, inbound) }

func isSigned(t reflect.Type) bool   { return reflect.Int <= t.Kind() && t.Kind() <= reflect.Int64 }
func isUnsigned(t reflect.Type) bool { return reflect.Uint <= t.Kind() && t.Kind() <= reflect.Uint64 }
func isFloat(t reflect.Type) bool    { return t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64 }
func isNumber(t reflect.Type) bool   { return isSigned(t) || isUnsigned(t) || isFloat(t) }
func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// isBase64 reports whether JSON holds a t as one string, and not as a list of its bytes.
func isBase64(t reflect.Type, way direction) bool {
	return isBytes(t) && !ownJSON(t.Elem(), way) && !ownText(t.Elem(), way)
}

func isScalar(t reflect.Type) bool {
	return isNumber(t) || t.Kind() == reflect.Bool || t.Kind() == reflect.String
}

func isContainer(t reflect.Type) bool {
	return t.Kind() == reflect.Slice || t.Kind() == reflect.Array || t.Kind() == reflect.Map
}

func isTime(t reflect.Type) bool { return t.Kind() == reflect.Struct && t.ConvertibleTo(timeType) }

func indirect(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}
