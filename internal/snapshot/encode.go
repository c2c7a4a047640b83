package snapshot

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"reflect"
	"unique"
	"weak"
)

// Append appends the value that p points to, and all that it refers to. If handedOver is set, the
// caller promises that none of that will change, and [Codec.Decode] may give back its pointers.
func (c *Codec) Append(dst []byte, p any, handedOver bool) ([]byte, error) {
	e := encoder{Codec: c, out: dst, handedOver: handedOver}
	e.value(reflect.ValueOf(p).Elem(), 0)
	if len(c.seen) > 64 {
		c.seen = nil // clearing a map takes as long as it ever was large
	}
	clear(c.seen)
	return e.out, e.err
}

type encoder struct {
	*Codec
	out        []byte
	handedOver bool
	err        error
}

func (e *encoder) number(n int) { e.out = binary.AppendUvarint(e.out, uint64(n)) }

func (e *encoder) text(s string) {
	e.number(len(s))
	e.out = append(e.out, s...)
}

// present writes whether a value follows.
func (e *encoder) present(yes bool) bool {
	if yes {
		e.number(isCopy)
	} else {
		e.number(isNil)
	}
	return yes
}

// value appends v, which is addressable.
func (e *encoder) value(v reflect.Value, depth int) {
	if depth > maxDepth {
		e.err = errTooDeep
	}
	if e.err != nil {
		return
	}
	switch v.Kind() {
	case reflect.String:
		e.text(v.String())
	case reflect.Struct:
		e.structure(v, depth)
	case reflect.Array:
		e.elements(v, depth)
	case reflect.Slice:
		if e.present(!v.IsNil()) {
			e.number(v.Len())
			e.elements(v, depth)
		}
	case reflect.Interface:
		if e.present(!v.IsNil()) {
			inner := reflect.New(v.Elem().Type()).Elem()
			inner.Set(v.Elem())
			e.number(e.types.add(inner.Type()))
			e.value(inner, depth+1)
		}
	case reflect.Pointer:
		e.pointer(v, depth)
	case reflect.Map:
		e.entries(v, depth)
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		e.keep(v)
	default: // a number or a boolean, bit for bit
		e.out = append(e.out, memory(v)...)
	}
}

func (e *encoder) structure(v reflect.Value, depth int) {
	switch t := v.Type(); {
	case t == addrType:
		data, _ := (*netip.Addr)(address(v)).MarshalBinary() // never fails
		e.text(string(data))
	case t == handleType:
		if e.present(!v.IsZero()) {
			e.text((*unique.Handle[string])(address(v)).Value())
		}
	case isHandle(t):
		e.keep(v)
	default:
		for i := range v.NumField() {
			e.value(field(v, i), depth+1)
		}
	}
}

func (e *encoder) elements(v reflect.Value, depth int) {
	if v.Type().Elem().Kind() == reflect.Uint8 {
		e.out = append(e.out, v.Bytes()...)
		return
	}
	for i := range v.Len() {
		e.value(v.Index(i), depth+1)
	}
}

func (e *encoder) keep(v reflect.Value) {
	if *word(v) == nil {
		e.number(isNil)
		return
	}
	e.number(isKept)
	e.number(e.kept.add(*word(v)))
	if len(e.kept.items) > maxKept {
		e.err = fmt.Errorf("a %v cannot be written to a file, and more than %d such values would have to stay in memory", v.Type(), maxKept)
	}
}

// known writes a reference that is nil or has been met before. It takes note of any other.
func (e *encoder) known(v reflect.Value) bool {
	if v.IsNil() {
		e.number(isNil)
		return true
	}
	ref := reference{v.Type(), v.UnsafePointer()}
	if n, ok := e.seen[ref]; ok {
		e.number(isRepeat)
		e.number(n)
		return true
	}
	if e.seen == nil {
		e.seen = map[reference]int{}
	}
	e.seen[ref] = len(e.seen)
	return false
}

// pointer always copies the target of a pointer that is the whole value.
func (e *encoder) pointer(v reflect.Value, depth int) {
	_, met := e.seen[reference{v.Type(), v.UnsafePointer()}]
	if depth > 0 && !met && mustKeep(v) {
		e.keep(v)
		return
	}
	if e.known(v) {
		return
	}
	if originals := e.originalsOf(v.Type().Elem()); depth > 0 && originals != nil {
		e.number(isOriginal)
		e.number(originals.add(weak.Make((*byte)(v.UnsafePointer()))))
	} else {
		e.number(isCopy)
	}
	e.value(v.Elem(), depth+1)
}

// originalsOf returns nil if pointers to t are only copied. A type with thousands of them is one
// that each value has its own of.
func (e *encoder) originalsOf(t reflect.Type) *table[weak.Pointer[byte]] {
	if !e.handedOver || t.PkgPath() == "" {
		return nil
	}
	originals := e.originals[t]
	if originals == nil {
		if e.originals == nil {
			e.originals = map[reflect.Type]*table[weak.Pointer[byte]]{}
		}
		originals = new(table[weak.Pointer[byte]])
		e.originals[t] = originals
	}
	if len(originals.items) == maxOriginals {
		return nil
	}
	return originals
}

func (e *encoder) entries(v reflect.Value, depth int) {
	if e.known(v) {
		return
	}
	e.number(isCopy)
	e.number(v.Len())
	key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	for entry := v.MapRange(); entry.Next(); {
		key.SetIterKey(entry)
		value.SetIterValue(entry)
		e.value(key, depth+1)
		e.value(value, depth+1)
	}
}
