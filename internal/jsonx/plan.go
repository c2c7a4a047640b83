package jsonx

import (
	"encoding"
	stdjson "encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// A plan encodes one plain type without the general encoder's bookkeeping.
// Plain types are booleans, numbers, strings, time.Time, any and map[string]any,
// and pointers, slices and structs of those, unless they are recursive, embed a
// field, marshal themselves or have an unusual tag.
//
// A plan never decides anything: it gives appendGeneral's bytes, or gives up.
// A cursor follows one to decode, on the same terms.
type plan struct {
	kind             reflect.Kind
	isTime, isNumber bool
	decodesItself    bool
	elem             *plan   // Of a pointer or a slice.
	fields           []field // Of a struct.
}

type field struct {
	*plan
	index               int
	key                 string // `,"name":`
	omitEmpty, omitZero bool
}

var plans sync.Map // reflect.Type to *plan, nil if the type is not plain.

func planFor(t reflect.Type) *plan {
	p, ok := plans.Load(t)
	if !ok {
		p, _ = plans.LoadOrStore(t, compile(t, nil))
	}
	return p.(*plan)
}

var (
	timeType   = reflect.TypeFor[time.Time]()
	numberType = reflect.TypeFor[stdjson.Number]()
	zeroerType = reflect.TypeFor[interface{ IsZero() bool }]()
	marshalers = []reflect.Type{
		reflect.TypeFor[json.Marshaler](),
		reflect.TypeFor[json.MarshalerTo](),
		reflect.TypeFor[encoding.TextMarshaler](),
		reflect.TypeFor[encoding.TextAppender](),
	}
	plainTag = regexp.MustCompile(`^(\w[\w-]*)?(,omitempty)?(,omitzero)?$`)
)

// compile returns nil if t is not plain. outer lists the types that contain t.
func compile(t reflect.Type, outer []reflect.Type) *plan {
	p := &plan{kind: t.Kind(), isTime: t == timeType, isNumber: t == numberType, decodesItself: decodesItself(t)}
	switch {
	case p.isTime, p.isNumber, t == reflect.TypeFor[any](), t == reflect.TypeFor[map[string]any]():
		return p
	case slices.Contains(outer, t), slices.ContainsFunc(marshalers, reflect.PointerTo(t).Implements):
		return nil
	case p.kind == reflect.Bool, p.kind == reflect.String, isInteger(p.kind), isFloat(p.kind):
		return p
	case p.kind == reflect.Pointer, p.kind == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		if p.elem = compile(t.Elem(), append(outer, t)); p.elem != nil {
			return p
		}
	case p.kind == reflect.Struct:
		if p.compileFields(t, append(outer, t)) && (p.fields != nil || exposureOf(t) == exposed) {
			return p
		}
	}
	return nil
}

func (p *plan) compileFields(t reflect.Type, outer []reflect.Type) bool {
	for i := range t.NumField() {
		sf := t.Field(i)
		tag := sf.Tag.Get("json")
		if sf.Anonymous {
			return false
		}
		if tag == "-" || !sf.IsExported() {
			continue
		}
		parts := plainTag.FindStringSubmatch(tag)
		if parts == nil {
			return false
		}
		name := sf.Name
		if parts[1] != "" {
			name = parts[1]
		}
		f := field{
			plan:      compile(sf.Type, outer),
			index:     i,
			key:       "," + string(appendString(nil, name)) + ":",
			omitEmpty: strings.Contains(tag, ",omitempty"),
			omitZero:  strings.Contains(tag, ",omitzero"),
		}
		ownZero := sf.Type.Implements(zeroerType) || reflect.PointerTo(sf.Type).Implements(zeroerType)
		clash := slices.ContainsFunc(p.fields, func(g field) bool { return g.key == f.key })
		if f.plan == nil || clash || f.omitZero && ownZero && !f.isTime {
			return false
		}
		p.fields = append(p.fields, f)
	}
	return true
}

// appendAny is append for a value of unknown type. Only through these can a plan
// meet a cycle, so depth counts them.
func appendAny(dst []byte, v any, depth int) (_ []byte, ok bool) {
	if v == nil {
		return append(dst, "null"...), true
	}
	p := planFor(reflect.TypeOf(v))
	if p == nil || depth > 64 {
		return nil, false
	}
	return p.append(dst, reflect.ValueOf(v), depth+1)
}

// append reports false for a value that it leaves to the general encoder: one
// that JSON cannot hold, such as NaN, or an interface with no plain value in it.
func (p *plan) append(dst []byte, v reflect.Value, depth int) (_ []byte, ok bool) {
	switch p.kind {
	case reflect.String:
		if p.isNumber {
			return appendNumber(dst, v.String())
		}
		return appendString(dst, v.String()), true
	case reflect.Interface:
		return appendAny(dst, v.Interface(), depth)
	case reflect.Map:
		return appendObject(dst, v.Interface().(map[string]any), depth)
	case reflect.Bool:
		return strconv.AppendBool(dst, v.Bool()), true
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return strconv.AppendInt(dst, v.Int(), 10), true
	case reflect.Float32:
		return appendFloat(dst, v.Float(), 32)
	case reflect.Float64:
		return appendFloat(dst, v.Float(), 64)
	case reflect.Pointer:
		if v.IsNil() {
			return append(dst, "null"...), true
		}
		return p.elem.append(dst, v.Elem(), depth)
	case reflect.Slice:
		dst = append(dst, '[')
		for i := range v.Len() {
			if i > 0 {
				dst = append(dst, ',')
			}
			if dst, ok = p.elem.append(dst, v.Index(i), depth); !ok {
				return nil, false
			}
		}
		return append(dst, ']'), true
	case reflect.Struct:
		if p.isTime {
			out, err := timeOf(v).AppendText(append(dst, '"'))
			return append(out, '"'), err == nil
		}
		return p.appendFields(dst, v, depth)
	default:
		return strconv.AppendUint(dst, v.Uint(), 10), true
	}
}

func (p *plan) appendFields(dst []byte, v reflect.Value, depth int) (_ []byte, ok bool) {
	start := len(dst)
	for i := range p.fields {
		f := &p.fields[i]
		fv := v.Field(f.index)
		if (f.omitEmpty || f.omitZero) && f.omits(fv) {
			continue
		}
		if dst, ok = f.append(append(dst, f.key...), fv, depth); !ok {
			return nil, false
		}
	}
	if len(dst) == start {
		return append(dst, "{}"...), true
	}
	dst[start] = '{' // In place of the first key's comma.
	return append(dst, '}'), true
}

func appendObject(dst []byte, object map[string]any, depth int) (_ []byte, ok bool) {
	keys := make([]string, 0, 16) // A small object's keys stay on the stack.
	for key := range object {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	dst = append(dst, '{')
	for i, key := range keys {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, ok = appendAny(append(appendString(dst, key), ':'), object[key], depth); !ok {
			return nil, false
		}
	}
	return append(dst, '}'), true
}

func (f *field) omits(v reflect.Value) bool {
	switch {
	case f.isTime:
		return f.omitZero && timeOf(v).IsZero()
	case f.kind == reflect.Struct:
		return f.omitZero && v.IsZero()
	case (f.kind == reflect.Slice || f.kind == reflect.Map) && f.omitEmpty:
		return v.Len() == 0
	default:
		return v.IsZero()
	}
}

func timeOf(v reflect.Value) time.Time {
	t, _ := reflect.TypeAssert[time.Time](v)
	return t
}

func isInteger(k reflect.Kind) bool { return reflect.Int <= k && k <= reflect.Uintptr }
func isFloat(k reflect.Kind) bool   { return k == reflect.Float32 || k == reflect.Float64 }
