package api

import (
	"bytes"
	"reflect"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/oneloop-go/oneloop/internal/text"
)

// takesNull reports whether null means something to a t. To a slice or a map it means empty, which is
// how Go clients send those.
func takesNull(t reflect.Type) bool {
	switch kind := t.Kind(); {
	case ownJSON(t, inbound):
		return t != timeType
	case ownText(t, inbound):
		return false
	default:
		return kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map
	}
}

// findNulls reports each item of a list or a dict that is null, and that decoding has therefore
// made a zero. A field that is null counts as left out, but an item cannot be left out.
func (k *checker) findNulls(data []byte, s *shape) {
	if data = text.Unmark(data); bytes.Contains(data, []byte("null")) {
		_ = k.nullsIn(jsontext.NewDecoder(bytes.NewBuffer(data)), s) // decoding reports malformed text
	}
}

func (k *checker) nullsIn(dec *jsontext.Decoder, s *shape) error {
	s = s.target()
	if next := dec.PeekKind(); s.kind == leaf || next != '[' && next != '{' || (next == '[') != (s.kind == list) {
		return dec.SkipValue()
	}
	_, err := dec.ReadToken()
	for i := 0; err == nil && dec.PeekKind() != ']' && dec.PeekKind() != '}'; i++ {
		err = k.nullsAt(dec, s, i)
	}
	if err == nil {
		_, err = dec.ReadToken()
	}
	return err
}

// nullsAt reads the next item or member of an s.
func (k *checker) nullsAt(dec *jsontext.Decoder, s *shape, index int) error {
	at, inner := step{index: index}, s.elem
	if s.kind != list {
		name, err := dec.ReadToken()
		if err != nil {
			return err
		}
		if s.kind == dict {
			at.key = reflect.ValueOf(name.String())
		} else if at.field = s.member(name.String(), true); at.field != nil {
			inner = at.field.shape
		}
	}
	if inner == nil || k.full() {
		return dec.SkipValue()
	}
	k.enter(at)
	defer k.leave()
	if s.refusesNulls && dec.PeekKind() == 'n' {
		k.mismatch("must not be null")
	}
	return k.nullsIn(dec, inner)
}
