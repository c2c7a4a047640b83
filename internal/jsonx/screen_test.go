package jsonx_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/internal/jsonx"
)

type (
	wide     struct{ A, B, C, D, E, F, G, H, I, J, K, L, M string }
	optional struct{ value []wide }
	nanable  float64
)

func (o *optional) UnmarshalJSON(b []byte) error { return json.Unmarshal(b, &o.value) }

func (n *nanable) UnmarshalJSON([]byte) error { *n = nanable(math.NaN()); return nil }

// list returns an array of about size bytes.
func list(item string, size int) []byte {
	return []byte("[" + strings.Repeat(item+",", size/(len(item)+1)) + item + "]")
}

func TestAValueFarLargerThanItsTextIsRefused(t *testing.T) {
	for _, c := range []struct {
		item   string
		target any
	}{
		{`{}`, new([]wide)},
		{`{}`, new([]*wide)},
		{`{}`, new(optional)},
		{`{"\u0041":[{},{},{},{},{},{},{},{},{}]}`, new([]struct{ A []wide })},
		{`[[{},{},{}]]`, new([][][]wide)},
		{`{"":{}}`, new([]map[string]wide)},
		{`{"":{"":{"":0}}}`, new(any)},
		{`{}`, new([]struct{ *order })},
		{`0`, new([][1 << 10]byte)},
	} {
		err := jsonx.Unmarshal(list(c.item, 1<<20), c.target)
		if e, ok := errors.AsType[*jsonx.DecodeError](err); !ok || e.Status() != 413 || !reflect.ValueOf(c.target).Elem().IsZero() {
			t.Errorf("%s into %T: got %v", c.item, c.target, err)
		}
	}
}

func TestDenseTextsPassAndAreWeighedFairly(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // Pools empty on the second.
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, c := range []struct {
		item   string
		target any
	}{
		{`0`, new([]int64)},
		{`0`, new(any)},
		{`[1,2]`, new(any)},
		{`{"x":1,"y":2}`, new(any)},
		{`{"a":"bc"}`, new([]wide)},
		{`{"a":1,"b":2}`, new([]map[string]*int)},
		{`"text"`, new([]*string)},
	} {
		screen := jsonx.ScreenFor(reflect.TypeOf(c.target).Elem(), jsonx.NoNullItems, nil)
		if _, _, err := screen.Check(list(c.item, 4<<20)); err != nil {
			t.Errorf("%s into %T: %v", c.item, c.target, err)
		}
		text := list(c.item, 256<<10)
		_, size, _ := screen.Check(text)
		before := heap()
		err := jsonx.Decode(text, c.target)
		if used := heap() - before; err != nil || size < used*3/4 || size > used*3 {
			t.Errorf("%s into %T: weighed at %d, and took %d; %v", c.item, c.target, size, used, err)
		}
		runtime.KeepAlive(text)
	}
}

func TestNulls(t *testing.T) {
	type target struct {
		Price    float64
		OK       bool
		At       time.Time
		Inner    struct{ N int }
		Cents    doubled
		Nan      nanable
		Name     string
		Addr     netip.Addr
		Spare    int `json:",omitempty"`
		Ptr      *int
		Null     sql.NullInt64
		Optional optional
		Any      any
		List     []float64
		Ptrs     []*int
		Map      map[string]int
	}
	for in, c := range map[string]struct {
		from jsonx.Nulls
		want string
	}{
		`null`:                 {jsonx.NoNullValues, `column 1: expected an object`},
		`{"price": null}`:      {jsonx.NoNullValues, `column 11 ("/price"): expected a number`},
		`{"OK":null}`:          {jsonx.NoNullValues, `column 7 ("/OK"): expected a boolean`},
		`{"Cents":null}`:       {jsonx.NoNullValues, `column 10 ("/Cents"): expected an integer`},
		`{"At":null}`:          {jsonx.NoNullValues, `column 7 ("/At"): expected an RFC 3339 time such as "2024-05-17T09:30:00Z"`},
		`{"Inner":{"N":null}}`: {jsonx.NoNullValues, `column 15 ("/Inner/N"): expected an integer`},
		`{"List":[1,null]}`:    {jsonx.NoNullItems, `column 12 ("/List/1"): expected a number`},
		`{"Map":{"a":null}}`:   {jsonx.NoNullItems, `column 13 ("/Map/a"): expected an integer`},
		`{"Nan":null,"Name":null,"Addr":null,"Spare":null,"Ptr":null,"Null":null,"Optional":[null],"Any":[null],` +
			`"List":null,"Ptrs":[null],"Map":null,"other":[null]}`: {from: jsonx.NoNullValues + 1},
	} {
		for nulls := range jsonx.NoNullValues + 1 {
			screen, want := jsonx.ScreenFor(reflect.TypeFor[target](), nulls, nil), "<nil>"
			if nulls >= c.from {
				want = "invalid JSON at line 1, " + c.want + ", got null"
			}
			if _, _, err := screen.Check([]byte(in)); fmt.Sprint(err) != want {
				t.Errorf("%s under rule %d: got %v, want %s", in, nulls, err, want)
			}
		}
	}
}

// FuzzScreen checks that a scan reads to the end of any valid text, and cuts it cleanly.
func FuzzScreen(f *testing.F) {
	for _, seed := range []string{`[1, 2 ,"a\"]" ,{"b":[]} ]`, `{"a":1,"b":{},"c":"\\"}`, `[1,]`, `{"a"`, `"\`, `[[`, `[1 2]`} {
		f.Add(seed)
	}
	bounds := &jsonx.Bounds{Max: 1}
	bounds.Items = bounds
	screen := jsonx.ScreenFor(reflect.TypeFor[any](), jsonx.AnyNull, bounds)
	f.Fuzz(func(t *testing.T, in string) {
		cut, _, err := screen.Check([]byte(in + strings.Repeat(" ", jsonx.Light)))
		var whole, part any
		if jsonx.Decode([]byte(in), &whole) != nil || !json.Valid([]byte(in)) {
			return
		}
		if err != nil || jsonx.Decode(cut, &part) != nil {
			t.Fatalf("%q: got %.80q, %v", in, cut, err)
		}
		if v := reflect.ValueOf(whole); (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && reflect.ValueOf(part).Len() != min(v.Len(), 2) {
			t.Errorf("%q was cut to %v", in, part)
		}
	})
}
