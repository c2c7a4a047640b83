// Package snapshot turns Go values into bytes and back, within one process. It follows a value's
// memory, unexported fields included, and calls none of its marshaling methods, so what comes back
// does not depend on how a type spells itself. encoding/gob would skip unexported fields, and lose
// the difference between nil and empty.
//
// The bytes mean something only to the [Codec] that made them.
package snapshot

import (
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"sync"
	"time"
	"unique"
	"unsafe"
	"weak"
)

const (
	maxDepth     = 10_000
	maxKept      = 1 << 16
	maxOriginals = 4096 // for each type
)

// A Codec holds what its bytes refer to. The zero value works. Encode every value first, on one
// goroutine at a time. After that any number of goroutines may decode.
type Codec struct {
	types table[reflect.Type]   // of the values in interfaces
	kept  table[unsafe.Pointer] // what cannot be copied, such as functions

	// originals has pointers whose identity may matter, such as that of a sentinel error. Their
	// targets are encoded all the same, and are not kept alive.
	originals map[reflect.Type]*table[weak.Pointer[byte]]

	seen map[reference]int // in the value that is being encoded
}

// A table numbers distinct items from zero.
type table[T comparable] struct {
	items   []T
	numbers map[T]int
}

func (t *table[T]) add(item T) int {
	n, ok := t.numbers[item]
	if !ok {
		if t.numbers == nil {
			t.numbers = map[T]int{}
		}
		n = len(t.items)
		t.items, t.numbers[item] = append(t.items, item), n
	}
	return n
}

// A reference is a pointer or a map.
type reference struct {
	t  reflect.Type
	to unsafe.Pointer
}

// A reference starts with one of these. The last three have a number after them.
const (
	isNil = iota
	isCopy
	isOriginal // a copy, of a pointer in Codec.originals
	isRepeat   // of an earlier reference in the same value
	isKept
)

// These are made of interned pointers, which are interned again from their text.
var (
	addrType   = reflect.TypeFor[netip.Addr]()
	handleType = reflect.TypeFor[unique.Handle[string]]()
)

// word returns the address of v, which is addressable and is represented by one pointer.
func word(v reflect.Value) *unsafe.Pointer { return (*unsafe.Pointer)(address(v)) }

func address(v reflect.Value) unsafe.Pointer { return unsafe.Pointer(v.UnsafeAddr()) }

// memory returns the bytes of v, which is addressable and holds no pointers.
func memory(v reflect.Value) []byte { return unsafe.Slice((*byte)(address(v)), v.Type().Size()) }

// field returns a field that can be read and set, even if it is unexported.
func field(v reflect.Value, i int) reflect.Value {
	f := v.Field(i)
	if f.CanSet() {
		return f
	}
	return reflect.NewAt(f.Type(), address(f)).Elem()
}

func isHandle(t reflect.Type) bool {
	return t.PkgPath() == "unique" && strings.HasPrefix(t.Name(), "Handle[")
}

// mustKeep reports whether the target of a pointer must not be copied: other goroutines may be
// using it, or its address is part of its meaning.
func mustKeep(pointer reflect.Value) bool {
	if p := pointer.UnsafePointer(); p == unsafe.Pointer(time.Local) || p == unsafe.Pointer(time.UTC) {
		return true
	}
	t := pointer.Type().Elem()
	keep, known := keptTypes.Load(t)
	if !known {
		path := t.PkgPath()
		outsideHeap := path == "reflect" || path == "runtime" || path == "internal/abi" || strings.HasPrefix(t.Name(), "_Ctype_")
		keep = outsideHeap || synchronised(t)
		keptTypes.Store(t, keep)
	}
	return keep.(bool)
}

var keptTypes sync.Map // from reflect.Type to bool

// synchronised reports whether t has a lock or an atomic value in its own memory.
func synchronised(t reflect.Type) bool {
	switch {
	case t.Size() == 0:
	case t.PkgPath() == "sync" || t.PkgPath() == "sync/atomic":
		return true
	case t.Kind() == reflect.Array:
		return synchronised(t.Elem())
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			if synchronised(f.Type) {
				return true
			}
		}
	}
	return false
}

var errTooDeep = fmt.Errorf("a value is nested more than %d levels deep", maxDepth)
