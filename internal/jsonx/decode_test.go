package jsonx_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/oneloop-go/oneloop/internal/jsonx"
)

type (
	userID   int64
	anything any
	doubled  int
	wrapped  struct{ N int }
)

func (d *doubled) UnmarshalJSON(b []byte) error {
	var f float64
	err := json.Unmarshal(b, &f)
	*d = doubled(2 * f)
	return err
}

func (w *wrapped) UnmarshalJSON(b []byte) error {
	type plain wrapped
	return json.Unmarshal(b, (*plain)(w))
}

type order struct {
	ID      int64           `json:"id"`
	Name    string          `json:"name"`
	Count   uint8           `json:"count"`
	Price   float32         `json:"price"`
	Quoted  int             `json:"quoted,string"`
	Items   []order         `json:"items"`
	Pair    [2]int          `json:"pair"`
	Data    []byte          `json:"data"`
	At      time.Time       `json:"at"`
	Addr    netip.Addr      `json:"addr"`
	Number  json.Number     `json:"number"`
	Raw     json.RawMessage `json:"raw"`
	Extra   any             `json:"extra"`
	ByID    map[int]bool    `json:"by_id"`
	Broken  broken          `json:"broken"`
	Wrapped wrapped         `json:"wrapped"`
	Lower   int             `json:"tie"`
	Upper   int             `json:"TIE"`
}

func TestUnmarshalAcceptsWhatPeopleSend(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		s, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(`{"name":"é😀"}`)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	const long = json.Number("9007199254740993")
	for _, c := range []struct {
		name, in string
		want     any
	}{
		{"UTF-8 mark", "\ufeff{\"id\":1}\r\n", order{ID: 1}},
		{"UTF-16LE", utf16(unicode.LittleEndian), order{Name: "é😀"}},
		{"UTF-16BE", utf16(unicode.BigEndian), order{Name: "é😀"}},
		{"letter case", `{"ID":1,"Name":"a","unknown":[1]}`, order{ID: 1, Name: "a"}},
		{"digits in an integer", `{"id":9007199254740993}`, order{ID: 9007199254740993}},
		{"digits in a field", `{"extra":[9007199254740993],"number":9007199254740993}`, order{Extra: []any{long}, Number: long}},
		{"digits in a map", `{"id":9007199254740993}`, map[string]any{"id": long}},
		{"digits in a slice", `[9007199254740993,null]`, []any{long, nil}},
		{"digits in a declared interface", `[9007199254740993]`, []anything{long}},
		{"whole numbers", `[1.0, 1e3,-2.50E+1,-0,0e99999999999999999999,100e-2,9007199254740993.0]`, []int64{1, 1000, -25, 0, 0, 1, 9007199254740993}},
		{"whole unsigned", `[-0,1.8446744073709551615e19]`, []uint64{0, 1<<64 - 1}},
		{"whole declared integer", `{"a":7.0}`, map[string]*userID{"a": new(userID(7))}},
		{"own method first", `{"A":1.5,"B":1.0}`, struct {
			A doubled
			B userID
		}{3, 1}},
		{"duration", `1.5e9`, 1500 * time.Millisecond},
		{"quoted integer", `{"quoted":"7"}`, order{Quoted: 7}},
		{"brackets in a string", `"\"` + strings.Repeat("[", 999) + `"`, `"` + strings.Repeat("[", 999)},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := reflect.New(reflect.TypeOf(c.want))
			if err := jsonx.Unmarshal([]byte(c.in), got.Interface()); err != nil || !reflect.DeepEqual(got.Elem().Interface(), c.want) {
				t.Errorf("got %#v, %v\nwant %#v", got.Elem(), err, c.want)
			}
		})
	}
}

func TestUnmarshalSaysWhereAndWhy(t *testing.T) {
	for _, c := range []struct {
		in, want string
		syntax   bool
	}{
		{" \n", `line 1, column 1: the input is empty; expected a JSON value`, true},
		{"\ufeff", `line 1, column 1: the input is empty; expected a JSON value`, true},
		{"{}\n {}", `line 2, column 2: unexpected text after the end of the JSON value`, true},
		{`{"name":"a`, `line 1, column 11 ("/name"): the input ends before the JSON value is complete`, true},
		{`{'id':1}`, `line 1, column 2: invalid character '\'' at start of value`, true},
		{"{\"name\":\"é\xe9\"}", `line 1, column 11 ("/name"): the text is not valid UTF-8`, true},
		{`{"id":1,"id":2}`, `line 1, column 9 ("/id"): duplicate key "id"`, true},
		{`{"extra":{"\n":1,"\n":2}}`, `line 1, column 18 ("/extra/\n"): duplicate key "\n"`, true},
		{`{"id":"1",x}`, `line 1, column 11: invalid character 'x' at start of value`, true},
		{`{"id":1,"ID":2}`, `line 1, column 9 ("/ID"): duplicate key "ID"`, false},
		{`[]`, `line 1, column 1: expected an object, got an array`, false},
		{"{\r\n\"items\": [{}, {\"id\": \"7\"}]}", `line 2, column 22 ("/items/1/id"): expected an integer, got a string`, false},
		{`{"name":1}`, `line 1, column 9 ("/name"): expected a string, got a number`, false},
		{`{"id":1.5}`, `line 1, column 7 ("/id"): expected an integer`, false},
		{`{"id":1e999999999}`, `line 1, column 7 ("/id"): expected an integer from -9223372036854775808 to 9223372036854775807`, false},
		{`{"count":256}`, `line 1, column 10 ("/count"): expected an integer from 0 to 255`, false},
		{`{"count":-1}`, `line 1, column 10 ("/count"): expected an integer from 0 to 255`, false},
		{`{"count":3e2}`, `line 1, column 10 ("/count"): expected an integer from 0 to 255`, false},
		{`{"price":1e99}`, `line 1, column 10 ("/price"): the number is too large`, false},
		{`{"quoted":1}`, `line 1, column 11 ("/quoted"): expected an integer inside a string`, false},
		{`{"pair":[1]}`, `line 1, column 11 ("/pair"): expected an array of length 2`, false},
		{`{"data":"!"}`, `line 1, column 9 ("/data"): expected a base64 string`, false},
		{`{"at":"today"}`, `line 1, column 7 ("/at"): expected an RFC 3339 time such as "2024-05-17T09:30:00Z"`, false},
		{`{"number":true}`, `line 1, column 11 ("/number"): expected a number`, false},
		{`{"addr":1}`, `line 1, column 9 ("/addr"): expected a string, got a number`, false},
		{`{"addr":"x"}`, `line 1, column 9 ("/addr"): the value is not one that is accepted here`, false},
		{`{"broken":1}`, `line 1, column 11 ("/broken"): the value is not one that is accepted here`, false},
		{`{"wrapped":{"N":""}}`, `line 1, column 12 ("/wrapped"): expected an integer for "N"`, false},
		{`{"by_id":{"x":true}}`, `line 1, column 11 ("/by_id/x"): expected an integer`, false},
		{`{"Tie":1}`, `line 1, column 2 ("/Tie"): the key matches several fields; use the exact letter case`, false},
	} {
		err := jsonx.Unmarshal([]byte(c.in), new(order))
		e, ok := errors.AsType[*jsonx.DecodeError](err)
		if !ok || e.Error() != "invalid JSON at "+c.want || e.Syntax != c.syntax {
			t.Errorf("%q\ngot  %v\nwant invalid JSON at %s (syntax: %v)", c.in, err, c.want, c.syntax)
		}
	}
}

func TestDecodeErrorKeepsItsCause(t *testing.T) {
	if err := jsonx.Unmarshal([]byte(`1`), new(broken)); !errors.Is(err, errBroken) {
		t.Errorf("got %v", err)
	}
}

func TestDepthLimit(t *testing.T) {
	nest := func(n int) []byte { return []byte(strings.Repeat("[", n) + strings.Repeat("]", n)) }
	for _, target := range []any{new(any), new(json.RawMessage)} {
		if err := jsonx.Unmarshal(nest(jsonx.MaxDepth), target); err != nil {
			t.Errorf("at the limit: %v", err)
		}
		for _, depth := range []int{jsonx.MaxDepth + 1, 1 << 20} {
			err := jsonx.Unmarshal(nest(depth), target)
			e, ok := errors.AsType[*jsonx.DecodeError](err)
			if !ok || e.Column != jsonx.MaxDepth+1 || !strings.Contains(e.Reason, "more than 512 deep") || len(e.Error()) > 200 {
				t.Errorf("depth %d: %v", depth, err)
			}
		}
	}
}

func TestABadTargetIsNotTheSendersFault(t *testing.T) {
	for _, target := range []any{
		nil, order{}, (*order)(nil), new(chan int), new(struct{ A func() }), new(struct{ A fmt.Stringer }),
		new(map[[2]int]int), new(map[bool]int),
	} {
		err := jsonx.Unmarshal([]byte(`{"A":1}`), target)
		if _, senders := errors.AsType[*jsonx.DecodeError](err); err == nil || senders {
			t.Errorf("%T: got %v", target, err)
		}
	}
}

func TestResultDoesNotAliasInput(t *testing.T) {
	in := []byte(`{"name":"ann","raw":[1],"number":12,"extra":{"k":"v"}}`)
	var got order
	if err := jsonx.Unmarshal(in, &got); err != nil {
		t.Fatal(err)
	}
	clear(in)
	if want := (order{Name: "ann", Raw: []byte("[1]"), Number: "12", Extra: map[string]any{"k": "v"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

// roundTrip decodes and encodes in, and checks that encoding/json sees no change.
func roundTrip(t *testing.T, in []byte) error {
	t.Helper()
	var v any
	if err := jsonx.Unmarshal(in, &v); err != nil {
		return err
	}
	out, err := jsonx.Append(nil, v)
	if err != nil {
		t.Fatal(err)
	}
	var values [2]any
	for i, text := range [][]byte{in, out} {
		dec := json.NewDecoder(bytes.NewReader(text))
		dec.UseNumber()
		if err := dec.Decode(&values[i]); err != nil {
			t.Fatalf("%q: %v", text, err)
		}
	}
	if !reflect.DeepEqual(values[0], values[1]) {
		t.Errorf("%q became %q", in, out)
	}
	return nil
}

// The files are the must-accept cases of JSONTestSuite.
func TestAcceptedFilesRoundTrip(t *testing.T) {
	files, _ := filepath.Glob("../../../shared/json-accept/*.json")
	if len(files) == 0 {
		t.Skip("the JSONTestSuite files are absent")
	}
	for _, file := range files {
		in, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		err = roundTrip(t, in)
		if strings.Contains(file, "duplicated_key") {
			if err == nil || !strings.Contains(err.Error(), `duplicate key "a"`) {
				t.Errorf("%s: got %v", file, err)
			}
		} else if err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	for _, seed := range []string{`{"id":1.0,"items":[{"at":"x"}],"extra":[1e400,"\ud83d\ude00"]}`, `{"a":1,"a":2}`, "\xff\xfe1\x00", `"\ud800"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, in []byte) {
		errs := []error{jsonx.Unmarshal(in, new(order))}
		if json.Valid(in) {
			errs = append(errs, roundTrip(t, in))
		}
		for _, err := range errs {
			if err == nil {
				continue
			}
			_, senders := errors.AsType[*jsonx.DecodeError](err)
			if text := err.Error(); !senders || len(text) > 1000 || !utf8.ValidString(text) || strings.ContainsAny(text, "\r\n\x1b") {
				t.Errorf("%q: unfit to show: %q", in, text)
			}
		}
	})
}

func FuzzWholeNumbers(f *testing.F) {
	f.Add(int64(-15), uint16(0), int8(2))
	f.Add(int64(922337203685477580), uint16(8), int8(1))
	f.Fuzz(func(t *testing.T, whole int64, fraction uint16, exponent int8) {
		in := fmt.Sprintf("%d.%de%d", whole, fraction, exponent)
		want, _ := new(big.Rat).SetString(in)
		fits := want.IsInt() && want.Num().IsInt64()
		var got int64
		if err := jsonx.Unmarshal([]byte(in), &got); (err == nil) != fits || fits && got != want.Num().Int64() {
			t.Errorf("%s: got %d, %v", in, got, err)
		}
	})
}
