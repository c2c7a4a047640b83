package jsonx

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"
)

// These tests are inside the package because the two encoders they compare
// cannot be told apart from outside.

func checkPlanMatchesGeneral(t *testing.T, v any) (planned bool) {
	t.Helper()
	want, err := appendGeneral([]byte("x"), v)
	got, ok := appendAny([]byte("x"), v, 0)
	if ok && (err != nil || !bytes.Equal(got, want)) {
		t.Fatalf("%#v\nplan:    %s, %v\ngeneral: %s, %v", v, got, ok, want, err)
	}
	return ok
}

func randomType(r *rand.Rand, depth int) reflect.Type {
	type label string
	leaves := []any{
		false, "", label(""), 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0),
		uint64(0), uintptr(0), float32(0), 0.0, 0.0, time.Second, time.Time{}, json.Number(""), []any{}, map[string]any{},
	}
	switch n := r.IntN(4 + 2*depth); {
	case n == 4:
		return reflect.TypeFor[any]()
	case n > 3 || depth > 3:
		return reflect.TypeOf(leaves[r.IntN(len(leaves))])
	case n == 0:
		return reflect.PointerTo(randomType(r, depth+2))
	case n == 1:
		return reflect.SliceOf(randomType(r, depth+2))
	}
	names := []string{"", "", "", "", "", "", "id", "ID", "a-b", "_9", "F0", "-", "é"}
	options := []string{"", "", ",omitempty", ",omitzero", ",omitempty,omitzero"}
	fields := make([]reflect.StructField, r.IntN(6))
	for i := range fields {
		tag := fmt.Sprintf("json:%q", names[r.IntN(len(names))]+options[r.IntN(len(options))])
		fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: randomType(r, depth+1), Tag: reflect.StructTag(tag)}
	}
	return reflect.StructOf(fields)
}

func randomFloat(r *rand.Rand) float64 {
	decimal := float64(r.Int64N(int64(math.Pow10(1+r.IntN(17))))) / math.Pow10(r.IntN(6))
	return []float64{
		decimal, -decimal, math.Nextafter(decimal, 0), math.Nextafter(decimal, math.Inf(1)),
		math.Float64frombits(r.Uint64()), math.Copysign(0, -1),
	}[r.IntN(6)]
}

func fillRandomly(r *rand.Rand, v reflect.Value) {
	pieces := []string{"a", "plain text", "<", ">", "&", `"`, `\`, "\n", "\x00", "\x7f", "é", "😀", "\u2028", "\u2029", "\ufffd", "\xff", "\xe2\x80", "\xed\xa0\x80"}
	switch kind := v.Kind(); {
	case r.IntN(5) == 0: // Left at zero.
	case v.Type() == timeType:
		at := []time.Time{{}, time.Unix(r.Int64N(3e11), r.Int64N(1e9))}[r.IntN(2)]
		v.Set(reflect.ValueOf(at.In(time.FixedZone("", r.IntN(50*3600)-25*3600))))
	case v.Type() == numberType:
		v.SetString([]string{"9007199254740993", "-0", "1.50E+3", "1", "2", "01", " 1", "1 ", "1,2", "true"}[r.IntN(10)])
	case kind == reflect.Interface:
		inner := reflect.New(randomType(r, r.IntN(6))).Elem()
		fillRandomly(r, inner)
		v.Set(inner)
	case kind == reflect.Map:
		object := map[string]any{}
		for range r.IntN(4) {
			var value any
			fillRandomly(r, reflect.ValueOf(&value).Elem())
			object[pieces[r.IntN(len(pieces))]] = value
		}
		v.Set(reflect.ValueOf(object))
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(int64(r.Uint64()) >> r.IntN(64))
	case v.CanUint():
		v.SetUint(r.Uint64() >> r.IntN(64))
	case v.CanFloat():
		v.SetFloat(randomFloat(r))
	case kind == reflect.String:
		for range r.IntN(6) {
			v.SetString(v.String() + pieces[r.IntN(len(pieces))])
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fillRandomly(r, v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), r.IntN(4), 4))
		for i := range v.Len() {
			fillRandomly(r, v.Index(i))
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			fillRandomly(r, v.Field(i))
		}
	}
}

func TestPlansMatchTheGeneralEncoder(t *testing.T) {
	const types, values = 1500, 10
	r := rand.New(rand.NewPCG(1, 2))
	planned := 0
	for range types {
		typ := randomType(r, 0)
		for range values {
			v := reflect.New(typ)
			fillRandomly(r, v.Elem())
			if checkPlanMatchesGeneral(t, v.Interface()) && checkPlanMatchesGeneral(t, v.Elem().Interface()) {
				planned++
			}
		}
	}
	if planned < types*values/2 {
		t.Errorf("only %d of %d values had a plan", planned, types*values)
	}
	for range 100_000 {
		checkPlanMatchesGeneral(t, randomFloat(r))
	}
}

func FuzzPlan(f *testing.F) {
	type record struct {
		Text  string    `json:"text,omitempty"`
		Whole int64     `json:"whole,omitzero"`
		Real  []float64 `json:"real"`
		Small *float32
		At    time.Time `json:"at,omitzero"`
	}
	f.Add("a<\xff\u2028", int64(-12345), 0.125, int32(3600))
	f.Add("", int64(0), math.NaN(), int32(0))
	f.Fuzz(func(t *testing.T, s string, n int64, x float64, zone int32) {
		at := time.Unix(0, n).In(time.FixedZone("", int(zone)))
		for _, v := range []any{
			&record{s, n, []float64{x, float64(n) / 1000}, new(float32(x)), at},
			map[string]any{s: x, "m": []any{n, nil}},
			[]json.Number{json.Number(cmp.Or(s, "0"))},
		} {
			if _, err := appendGeneral(nil, v); checkPlanMatchesGeneral(t, v) != (err == nil) {
				t.Fatalf("the plan gave up on %#v", v)
			}
		}
	})
}
