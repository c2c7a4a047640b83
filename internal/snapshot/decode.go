package snapshot

import (
	"encoding/binary"
	"net/netip"
	"reflect"
	"unique"
	"unsafe"
)

// Decode sets the zero value that p points to. Data must be exactly what c appended for a value of
// that type. Nothing of it is kept.
func (c *Codec) Decode(data []byte, p any) {
	d := decoder{Codec: c, in: data}
	d.value(reflect.ValueOf(p).Elem())
}

// A decoder's methods mirror an encoder's.
type decoder struct {
	*Codec
	in         []byte
	references []unsafe.Pointer // in the order of Codec.seen
}

func (d *decoder) take(n int) []byte {
	data := d.in[:n]
	d.in = d.in[n:]
	return data
}

func (d *decoder) number() int {
	n, size := binary.Uvarint(d.in)
	d.take(size)
	return int(n)
}

func (d *decoder) text() []byte { return d.take(d.number()) }

func (d *decoder) present() bool { return d.number() != isNil }

func (d *decoder) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(string(d.text()))
	case reflect.Struct:
		d.structure(v)
	case reflect.Array:
		d.elements(v)
	case reflect.Slice:
		if d.present() {
			n := d.number()
			v.Set(reflect.MakeSlice(v.Type(), n, n))
			d.elements(v)
		}
	case reflect.Interface:
		if d.present() {
			inner := reflect.New(d.types.items[d.number()]).Elem()
			d.value(inner)
			v.Set(inner)
		}
	case reflect.Pointer, reflect.Map, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		d.reference(v)
	default:
		bits := memory(v)
		copy(bits, d.take(len(bits)))
	}
}

func (d *decoder) structure(v reflect.Value) {
	switch t := v.Type(); {
	case t == addrType:
		_ = (*netip.Addr)(address(v)).UnmarshalBinary(d.text()) // it takes what MarshalBinary gave
	case t == handleType:
		if d.present() {
			*(*unique.Handle[string])(address(v)) = unique.Make(string(d.text()))
		}
	case isHandle(t):
		d.reference(v)
	default:
		for i := range v.NumField() {
			d.value(field(v, i))
		}
	}
}

func (d *decoder) elements(v reflect.Value) {
	if v.Type().Elem().Kind() == reflect.Uint8 {
		copy(v.Bytes(), d.take(v.Len()))
		return
	}
	for i := range v.Len() {
		d.value(v.Index(i))
	}
}

func (d *decoder) reference(v reflect.Value) {
	switch d.number() {
	case isKept:
		*word(v) = d.kept.items[d.number()]
	case isRepeat:
		*word(v) = d.references[d.number()]
	case isOriginal:
		d.original(v)
	case isCopy:
		if v.Kind() == reflect.Map {
			d.entries(v)
		} else {
			d.pointer(v)
		}
	}
}

func (d *decoder) pointer(v reflect.Value) {
	v.Set(reflect.New(v.Type().Elem()))
	d.references = append(d.references, *word(v))
	d.value(v.Elem())
}

// original prefers the pointer that was encoded, if its target still exists and has not changed.
// If it is gone, nobody has it to compare the copy with.
func (d *decoder) original(v reflect.Value) {
	t, place := v.Type().Elem(), len(d.references)
	p := unsafe.Pointer(d.originals[t].items[d.number()].Value())
	d.pointer(v)
	if p != nil && reflect.DeepEqual(reflect.NewAt(t, p).Interface(), v.Elem().Addr().Interface()) {
		*word(v), d.references[place] = p, p
	}
}

func (d *decoder) entries(v reflect.Value) {
	n := d.number()
	v.Set(reflect.MakeMapWithSize(v.Type(), n))
	d.references = append(d.references, *word(v))
	key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	for range n {
		key.SetZero()
		value.SetZero()
		d.value(key)
		d.value(value)
		v.SetMapIndex(key, value)
	}
}
