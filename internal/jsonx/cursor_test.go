package jsonx

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

// checkCursorMatchesUnmarshal reports whether the cursor did the work itself.
func checkCursorMatchesUnmarshal(t *testing.T, typ reflect.Type, data []byte) (planned bool) {
	t.Helper()
	p, got, want := planFor(typ), reflect.New(typ), reflect.New(typ)
	gotErr, wantErr := unmarshalFresh(p, data, got), Decode(data, want.Interface())
	_, gotFault := gotErr.(*DecodeError) //nolint:errorlint // Never wrapped.
	if (gotErr == nil) != (wantErr == nil) || gotFault && gotErr.Error() != wantErr.Error() ||
		!reflect.DeepEqual(got.Interface(), want.Interface()) {
		t.Fatalf("%q into %v\nDecoder:   %#v, %v\nUnmarshal: %#v, %v", data, typ, got.Elem(), gotErr, want.Elem(), wantErr)
	}
	c := cursor{data: data}
	return p != nil && c.value(p, reflect.New(typ).Elem()) && c.atEnd()
}

func TestCursorMatchesUnmarshal(t *testing.T) {
	const types, values = 1000, 6
	r := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"", " ", "\n", "\x00", ",", ":", `"`, `\`, `\u0041`, `\ud800`, "\xff", "0", "9", "-", "+", ".", ".0", "e", "e2", "null", "[", "]", "{", "}", `"F0":1,`, "f"}
	planned := 0
	for range types {
		typ := randomType(r, 0)
		for range values {
			v := reflect.New(typ)
			fillRandomly(r, v.Elem())
			data, err := Append(nil, v.Interface())
			if err != nil {
				continue
			}
			if checkCursorMatchesUnmarshal(t, typ, data) {
				planned++
			}
			for range 6 {
				at := r.IntN(len(data))
				checkCursorMatchesUnmarshal(t, typ, slices.Concat(data[:at], []byte(pieces[r.IntN(len(pieces))]), data[at+r.IntN(2):]))
			}
		}
	}
	if planned < types*values/3 {
		t.Errorf("the cursor decoded only %d of %d values", planned, types*values)
	}
}

type negated int

func (n *negated) UnmarshalJSON(b []byte) error { *n = -negated(len(b)); return nil }

func FuzzCursor(f *testing.F) {
	type row struct {
		I int64
		B int8
		U uint16
		F float32
		D float64
		S string
		Y bool
		T time.Time
		P *int
		L []struct{ S *string }
		N negated
	}
	f.Add([]byte(`{"I":-9223372036854775808,"B":127,"U":65535,"F":1e38,"D":-0.5E-3,"S":"a\n\u00e9é","Y":true,"P":null,"L":[{"S":""},{}]}`))
	for _, member := range []string{
		`"B":128`, `"U":-0`, `"I":18446744073709551617`, `"I":01`, `"F":1e39`, `"D":1.`, `"I":1,"I":2`, `"i":1`, `"N":null`, `"N":12`, `"L":[]`,
		`"T":"2024-05-17T09:30:00.000Z"`, `"T":"2024-05-17T9:30:00Z"`, `"T":"2024-05-17T09:30:00,5Z"`,
		`"T":"2024-05-17T09:30:00+24:00"`, `"T":"2024-05-17T09:30:00-02:60"`, `"T":"2024-05-17T09:30:00-02:30"`,
	} {
		f.Add(fmt.Appendf(nil, "{%s}", member))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkCursorMatchesUnmarshal(t, reflect.TypeFor[row](), data) })
}
