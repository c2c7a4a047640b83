package jsonx

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// decodeNumbers is offered pointers to targets. It takes those whose
// numbers the library would round or refuse, and declines the rest with
// errors.ErrUnsupported.
func decodeNumbers(dec *jsontext.Decoder, target any) error {
	v := reflect.ValueOf(target).Elem()
	switch kind := v.Kind(); {
	case kind == reflect.String:
		if n, ok := target.(*stdjson.Number); ok {
			return json.UnmarshalerFrom((*jsonv1.Number)(n)).UnmarshalJSONFrom(dec)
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

// plainInteger rewrites a valid JSON number such as 1.50e1 as an integer, "15".
// It works on the digits, so nothing is rounded, and a huge exponent costs nothing.
// The error is strconv.ErrSyntax for a fraction and strconv.ErrRange far past 64 bits.
func plainInteger(number string) (string, error) {
	const maxDigits = 20
	unsigned := strings.TrimPrefix(number, "-")
	mantissa, exponent, _ := strings.Cut(strings.ToLower(unsigned), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	if digits == "" {
		return "0", nil
	}
	zeros, _ := strconv.ParseInt(exponent, 10, 48) // Zero if absent, and clamped if huge.
	zeros += int64(len(padded) - len(digits) - len(fraction))
	switch {
	case zeros < 0:
		return "", strconv.ErrSyntax
	case zeros+int64(len(digits)) > maxDigits:
		return "", strconv.ErrRange
	}
	return number[:len(number)-len(unsigned)] + digits + strings.Repeat("0", int(zeros)), nil
}
