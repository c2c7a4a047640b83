package jsonx

import (
	"reflect"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A cursor decodes ordinary JSON into a zero value by its plan. It never decides anything: it
// gives Decode's result, or reports false, as it does for a fault, a key that is unknown or in
// another letter case, and a target that is an interface or a map.
type cursor struct {
	data []byte
	at   int
}

// peek passes white space and returns the next byte, or zero at the end.
func (c *cursor) peek() byte {
	for ; c.at < len(c.data); c.at++ {
		if b := c.data[c.at]; b > ' ' || b != ' ' && b != '\n' && b != '\t' && b != '\r' {
			return b
		}
	}
	return 0
}

func (c *cursor) atEnd() bool { return c.peek() == 0 && c.at == len(c.data) }

// take passes b, if that comes next after any white space.
func (c *cursor) take(b byte) bool {
	if c.peek() != b {
		return false
	}
	c.at++
	return true
}

// word passes s, if that comes at once.
func (c *cursor) word(s string) bool {
	if rest := c.data[c.at:]; len(rest) < len(s) || string(rest[:len(s)]) != s {
		return false
	}
	c.at += len(s)
	return true
}

func (c *cursor) value(p *plan, v reflect.Value) bool {
	if p.decodesItself && !p.isTime || p.isNumber {
		return false
	}
	if c.peek() == 'n' {
		return c.word("null")
	}
	switch p.kind {
	case reflect.Interface, reflect.Map:
		return false
	case reflect.String:
		text, ok := c.text()
		v.SetString(string(text))
		return ok
	case reflect.Bool:
		v.SetBool(c.word("true"))
		return v.Bool() || c.word("false")
	case reflect.Float32:
		return c.float(v, 32)
	case reflect.Float64:
		return c.float(v, 64)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return c.value(p.elem, v.Elem())
	case reflect.Slice:
		return c.array(p.elem, v)
	case reflect.Struct:
		if p.isTime {
			return c.time(v.Addr().Interface().(*time.Time))
		}
		return c.object(p.fields, v)
	default:
		return c.integer(v)
	}
}

func (c *cursor) array(elem *plan, v reflect.Value) bool {
	if !c.take('[') {
		return false
	}
	if c.take(']') {
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		return true
	}
	for i := 0; i == 0 || c.take(','); i++ {
		v.Grow(1)
		v.SetLen(i + 1)
		if !c.value(elem, v.Index(i)) {
			return false
		}
	}
	return c.take(']')
}

func (c *cursor) object(fields []field, v reflect.Value) bool {
	if len(fields) > 64 || !c.take('{') {
		return false
	}
	if c.take('}') {
		return true
	}
	var seen uint64
	for i := 0; seen == 0 || c.take(','); i++ {
		if i = c.key(fields, i); i < 0 || seen&(1<<i) != 0 || !c.value(fields[i].plan, v.Field(fields[i].index)) {
			return false
		}
		seen |= 1 << i
	}
	return c.take('}')
}

// key passes a field's key and colon, and returns its index, or -1. It tries the likely one first.
func (c *cursor) key(fields []field, likely int) int {
	c.peek()
	for range fields {
		if likely == len(fields) {
			likely = 0
		}
		if c.word(fields[likely].key[1:]) {
			return likely
		}
		likely++
	}
	return -1
}

// text returns what a string stands for, which may be a part of c.data.
func (c *cursor) text() (_ []byte, ok bool) {
	if !c.take('"') {
		return nil, false
	}
	data, start, simple := c.data, c.at, true
	for i := start; i < len(data); i++ {
		switch b := data[i]; {
		case verbatim[b]:
		case b == '"':
			if c.at = i + 1; simple {
				return data[start:i], true
			}
			text, err := jsontext.AppendUnquote(make([]byte, 0, i-start), data[start-1:c.at])
			return text, err == nil
		case b == '\\':
			i, simple = i+1, false
		case b < ' ' || b >= utf8.RuneSelf:
			simple = false
		}
	}
	return nil, false
}

func (c *cursor) time(t *time.Time) bool {
	s, ok := c.text()
	if !ok || t.UnmarshalText(s) != nil {
		return false
	}
	// Package time also accepts a one-digit hour, a decimal comma, and an offset such as +24:60.
	zone := s[len(s)-len("07:00"):]
	return s[13] == ':' && s[19] != ',' && (zone[4] == 'Z' || string(zone[:2]) < "24" && zone[3] < '6')
}

// digits passes a run of digits. It returns their number and, if that is below 20, their value.
func (c *cursor) digits() (count int, value uint64) {
	for _, b := range c.data[c.at:] {
		if b -= '0'; b > 9 {
			break
		}
		count, value = count+1, value*10+uint64(b)
	}
	c.at += count
	return count, value
}

// whole is digits for the part of a number before its point.
func (c *cursor) whole() (count int, value uint64) {
	if c.word("0") {
		return 1, 0
	}
	return c.digits()
}

// integer leaves any point or exponent unread, so that the caller gives up.
func (c *cursor) integer(v reflect.Value) bool {
	negative := c.word("-")
	count, n := c.whole()
	if count == 0 || count > 19 || int64(n) < 0 {
		return false
	}
	if v.CanUint() {
		v.SetUint(n)
		return !negative && v.Uint() == n
	}
	signed := int64(n)
	if negative {
		signed = -signed
	}
	v.SetInt(signed)
	return v.Int() == signed
}

func (c *cursor) float(v reflect.Value, bits int) bool {
	start := c.at
	c.word("-")
	count, _ := c.whole()
	if count > 0 && c.word(".") {
		count, _ = c.digits()
	}
	if count > 0 && (c.word("e") || c.word("E")) {
		_ = c.word("+") || c.word("-")
		count, _ = c.digits()
	}
	f, err := strconv.ParseFloat(string(c.data[start:c.at]), bits)
	v.SetFloat(f)
	return count > 0 && err == nil
}
