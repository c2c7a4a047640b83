package jsonx_test

import (
	"encoding/json"
	"errors"
	"math"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/internal/jsonx"
)

type shout string

func (s shout) MarshalJSON() ([]byte, error) { return json.Marshal(strings.ToUpper(string(s))) }

type level int

func (l *level) MarshalText() ([]byte, error) { return []byte(strings.Repeat("*", int(*l))), nil }

type negativeIsZero int

func (n negativeIsZero) IsZero() bool { return n < 0 }

var errBroken = errors.New("broken at /srv/secret")

type broken struct{}

func (broken) MarshalJSON() ([]byte, error) { return nil, errBroken }
func (*broken) UnmarshalJSON([]byte) error  { return errBroken }

type node struct {
	Next *node `json:"next,omitempty"`
}

func TestAppendAgreesWithTheStandardLibrary(t *testing.T) {
	type Base struct{ ID int }
	for name, v := range map[string]any{
		"nil":         nil,
		"nil pointer": (*row)(nil),
		"row":         makeRow(3),
		"sorted keys": map[string]any{"b": 1, "a": []any{nil, true}, "c": map[int]string{10: "x", 2: "y"}},
		"page safety": []string{"</script><!--&", "\u2028\u2029", "\x00\x1f\x7f\"\\\b\f\n\r\t", "é😀"},
		"floats":      []float64{0, math.Copysign(0, -1), 0.001, 1e-7, 1e21, 0.1 + 0.2, -12.5, 99999999999.999},
		"duration":    1500 * time.Millisecond,
		"time":        time.Date(2024, 5, 17, 9, 30, 0, 5, time.FixedZone("", 3600)),
		"bytes":       []any{[]byte("hi"), [2]byte{1, 2}},
		"number":      []any{json.Number("9007199254740993"), json.Number(""), struct{ N json.Number }{"1e3"}},
		"raw":         []json.RawMessage{[]byte(` {"a" : "<"} `), nil},
		"marshalers": &struct {
			S shout
			L level
			A netip.Addr
		}{"hi", 2, netip.IPv6Loopback()},
		"recursive": node{&node{}},
		"embedded":  struct{ Base }{Base{1}},
		"tags": struct {
			Skip   int  `json:"-"`
			Quoted int  `json:"q,string"`
			Flag   bool `json:"f,string"`
			Ref    int  `json:"$ref"`
		}{1, 2, true, 3},
		"omitempty": struct {
			A int            `json:",omitempty"`
			B bool           `json:",omitempty"`
			C []int          `json:",omitempty"`
			D map[string]int `json:",omitempty"`
			E *string        `json:",omitempty"`
			F struct{}       `json:",omitempty"`
		}{C: []int{}, E: new("")},
		"omitzero": struct {
			A time.Time      `json:",omitzero"`
			B []int          `json:",omitzero"`
			C negativeIsZero `json:",omitzero"`
			D negativeIsZero `json:",omitzero"`
		}{B: []int{}, C: -1},
	} {
		t.Run(name, func(t *testing.T) {
			want, err := json.Marshal(v)
			if err != nil {
				t.Fatal(err)
			}
			got, err := jsonx.Append([]byte("before "), v)
			if err != nil || string(got) != "before "+string(want) {
				t.Errorf("got %s, %v\nwant before %s", got, err, want)
			}
		})
	}
}

func TestAppendWritesEmptyCollectionsAndRepairsText(t *testing.T) {
	got, err := jsonx.Append(nil, []any{[]int(nil), map[string]int(nil), "a\xffb"})
	if want := "[[],{},\"a\ufffdb\"]"; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestAppendRefusesWhatJSONCannotHold(t *testing.T) {
	ring := &node{}
	ring.Next = ring
	object := map[string]any{}
	object["self"] = object
	array := []any{nil}
	array[0] = array
	var self any
	self = &self
	for name, v := range map[string]any{
		"NaN":             row{Score: math.NaN()},
		"infinity":        []float32{float32(math.Inf(1))},
		"year 10000":      time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC),
		"channel":         make(chan int),
		"bad number":      json.Number("1,2"),
		"bad raw":         json.RawMessage("{"),
		"marshaler":       []any{strings.Repeat("x", 1<<16), broken{}},
		"pointer cycle":   ring,
		"map cycle":       object,
		"slice cycle":     array,
		"interface cycle": self,
	} {
		t.Run(name, func(t *testing.T) {
			got, err := jsonx.Append([]byte("kept"), v)
			if err == nil || string(got) != "kept" {
				t.Errorf("got %.40q, %v; want the buffer unchanged and an error", got, err)
			}
		})
	}
}

func TestOutputsShareNoMemory(t *testing.T) {
	first, _ := jsonx.Append(nil, map[string]int{"a": 1})
	second, _ := jsonx.Append(nil, map[string]int{"b": 2})
	if string(first) != `{"a":1}` || string(second) != `{"b":2}` {
		t.Errorf("got %s and %s", first, second)
	}
}

func TestEncoder(t *testing.T) {
	encode, r := jsonx.Encoder[row](), makeRow(4)
	got, err := encode(nil, &r)
	if want := `{"id":4,"name":"user 4","email":"user4@example.com","score":0.5,"active":true}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	if n := testing.AllocsPerRun(100, func() { got, _ = encode(got[:0], &r) }); n != 0 {
		t.Errorf("a row costs %v allocations", n)
	}
	if got, err := encode([]byte("kept"), &row{Score: math.NaN()}); err == nil || string(got) != "kept" {
		t.Errorf("NaN gave %s, %v", got, err)
	}
	if got, err := jsonx.Encoder[any]()(nil, new(any(shout("hi")))); err != nil || string(got) != `"HI"` {
		t.Errorf("an interface gave %s, %v", got, err)
	}
}

func TestEncodingErrorsNameTheirPath(t *testing.T) {
	type private struct{ n int }
	type guarded struct {
		sync.Mutex
		hidden `json:"h"`
		Value  any      `json:"value"`
		Unset  private  `json:",omitzero"`
		None   struct{} `json:"none"`
		Nil    *private
		Left   struct {
			N int `json:"-"`
		}
	}
	for want, v := range map[string]any{
		`JSON: errors.errorString has no exported fields`:   errBroken,
		`at "/error": errors.errorString has no exported`:   map[string]any{"error": errBroken},
		`at "/0": jsonx_test.private has no exported`:       []private{{1}},
		`at "/value/1": jsonx_test.private has no exported`: &guarded{Value: []any{1, &private{}}},
		`at "/1/score"`:    []row{{}, {Score: math.NaN()}},
		`at "/value/a/0"`:  &guarded{Value: map[string]any{"a": []any{broken{}}}},
		`at "/value/2"`:    &guarded{Value: []any{1, []int{2}, make(chan int)}},
		`at "/a~1b/value"`: map[string]*guarded{"a/b": {Value: math.Inf(1)}},
	} {
		if got, err := jsonx.Append(nil, v); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	const want = `{"h":{"H":0},"value":"0001-01-01T00:00:00Z","none":{},"Nil":null,"Left":{}}`
	if got, err := jsonx.Append(nil, &guarded{Value: time.Time{}}); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}
