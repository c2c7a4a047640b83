package jsonx

import (
	"bytes"
	"encoding"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxDepth is how deeply arrays and objects may nest in input.
const MaxDepth = 512

// Unmarshal decodes the one JSON value in data into v, a non-nil pointer.
// Field names match in any letter case, and unknown members are skipped.
// Nothing stored in v refers to data. After a failure v may be partly filled.
//
// If the fault lies in data, the error is a [*DecodeError]. Any other error
// means that v's type cannot hold JSON, and is not for the sender's eyes.
func Unmarshal(data []byte, v any) error {
	if rv := reflect.ValueOf(v); rv.Kind() != reflect.Pointer || rv.IsNil() {
		return fmt.Errorf("decode JSON: the target must be a non-nil pointer, not %T", v)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return &DecodeError{Line: 1, Column: 1, Reason: "the text does not match its byte-order mark", Syntax: true, Err: err}
	}
	if nestsTooDeeply(text) {
		if fault := findSyntaxFault(text); fault != nil {
			return fault
		}
	}
	if err := json.Unmarshal(text, v, decodeOptions...); err != nil {
		return explain(text, err)
	}
	return nil
}

// nestsTooDeeply counts brackets outside strings. It is exact for valid JSON.
func nestsTooDeeply(text []byte) bool {
	if len(text) <= MaxDepth {
		return false
	}
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '[', '{':
			if depth++; depth > MaxDepth {
				return true
			}
		case ']', '}':
			depth--
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		}
	}
	return false
}

var decodeOptions = []json.Options{json.JoinOptions(
	formats,
	json.MatchCaseInsensitiveNames(true),
	jsonv1.MatchCaseSensitiveDelimiter(true),
	json.WithUnmarshalers(json.UnmarshalFromFunc(decodeNumbers)),
)}

// decodeNumbers is offered a pointer to every target. It takes those whose
// numbers the library would round or refuse, and declines the rest with
// errors.ErrUnsupported.
func decodeNumbers(dec *jsontext.Decoder, target any) error {
	v := reflect.ValueOf(target).Elem()
	switch kind := v.Kind(); {
	case kind == reflect.String:
		if n, ok := target.(*stdjson.Number); ok {
			return (*jsonv1.Number)(n).UnmarshalJSONFrom(dec)
		}
	case isInteger(kind):
		if nextIsUnusualInteger(dec) && !decodesItself(v.Type()) {
			return decodeInteger(dec, v)
		}
	case kind == reflect.Interface && v.NumMethod() == 0 && v.Elem().Kind() != reflect.Pointer:
		value, err := decodeAny(dec)
		if value == nil {
			v.SetZero()
		} else {
			v.Set(reflect.ValueOf(value))
		}
		return err
	}
	return errors.ErrUnsupported
}

// nextIsUnusualInteger looks ahead for a number with a point or an exponent, or a negative zero.
func nextIsUnusualInteger(dec *jsontext.Decoder) bool {
	if dec.PeekKind() != '0' {
		return false
	}
	inDigits := false
	ahead := dec.UnreadBuffer() // Perhaps a delimiter and spaces, then the number.
	for i, c := range ahead {
		switch {
		case '0' <= c && c <= '9':
			inDigits = true
		case inDigits:
			return c == '.' || c == 'e' || c == 'E'
		case c == '-' && bytes.HasPrefix(ahead[i:], []byte("-0")):
			return true
		}
	}
	return false
}

func decodeInteger(dec *jsontext.Decoder, v reflect.Value) error {
	if quoted, _ := json.GetOption(dec.Options(), json.StringifyNumbers); quoted {
		return errors.ErrUnsupported
	}
	number, err := dec.ReadValue()
	if err != nil {
		return err
	}
	digits, err := plainInteger(string(number))
	if err == nil {
		err = setInteger(v, digits)
	}
	if err != nil {
		return &json.SemanticError{JSONKind: '0', GoType: v.Type(), Err: err}
	}
	return nil
}

func setInteger(v reflect.Value, digits string) error {
	if v.CanInt() {
		if n, err := strconv.ParseInt(digits, 10, v.Type().Bits()); err == nil {
			v.SetInt(n)
			return nil
		}
	} else if n, err := strconv.ParseUint(digits, 10, v.Type().Bits()); err == nil {
		v.SetUint(n)
		return nil
	}
	return strconv.ErrRange
}

// decodeAny builds the next value from maps, slices, strings, booleans and Numbers.
func decodeAny(dec *jsontext.Decoder) (any, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '"':
		return token.String(), nil
	case '0':
		return stdjson.Number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	case '[':
		array := []any{}
		for dec.PeekKind() != ']' {
			element, err := decodeAny(dec)
			if err != nil {
				return nil, err
			}
			array = append(array, element)
		}
		_, err = dec.ReadToken()
		return array, err
	case '{':
		object := map[string]any{}
		for {
			if token, err = dec.ReadToken(); err != nil || token.Kind() == '}' {
				return object, err
			}
			key := token.String()
			if object[key], err = decodeAny(dec); err != nil {
				return nil, err
			}
		}
	default:
		return nil, nil
	}
}

var unmarshalers = []reflect.Type{
	reflect.TypeFor[json.Unmarshaler](),
	reflect.TypeFor[json.UnmarshalerFrom](),
	reflect.TypeFor[encoding.TextUnmarshaler](),
}

func decodesItself(t reflect.Type) bool {
	return slices.ContainsFunc(unmarshalers, reflect.PointerTo(t).Implements)
}
