package jsonx_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/internal/jsonx"
)

type (
	Status string
	Tags   []string
	Counts map[string]int
	Left   struct{ ID, A int }
	Right  struct {
		ID int
		B  int `json:"A"`
	}
	hidden struct{ H int }
	secret string

	ticket struct {
		Status
		N     int
		Q     int `json:"q,string"`
		Lower int `json:"tie"`
		Upper int `json:"TIE"`
		Next  []ticket
	}
)

// tagged returns a pointer to a struct of the values, with tags that go vet would not allow.
func tagged(tagsAndValues ...any) any {
	var fields []reflect.StructField
	for i := 0; i < len(tagsAndValues); i += 2 {
		tag := reflect.StructTag(fmt.Sprintf("json:%q", tagsAndValues[i]))
		fields = append(fields, reflect.StructField{Name: fmt.Sprint("F", i), Type: reflect.TypeOf(tagsAndValues[i+1]), Tag: tag})
	}
	v := reflect.New(reflect.StructOf(fields))
	for i := range fields {
		v.Elem().Field(i).Set(reflect.ValueOf(tagsAndValues[2*i+1]))
	}
	return v.Interface()
}

func TestStructsThatTheStandardLibraryAccepts(t *testing.T) {
	for name, v := range map[string]any{
		"embedded string": &ticket{Status: "open", N: 1, Q: 2, Next: []ticket{{Status: "shut", Next: []ticket{}}}},
		"embedded others": &struct {
			*Status
			Tags
			Counts
			time.Duration
			secret
		}{new(Status("open")), Tags{"a"}, Counts{"b": 1}, time.Second, "s"},
		"embedded interface": &struct{ fmt.Stringer }{},
		"embedded mutex": &struct {
			sync.Mutex
			N int
		}{N: 1},
		"embedded structs": &struct {
			Status
			Left
			*Right `json:",omitempty"`
			hidden `json:"h"`
		}{"open", Left{1, 2}, &Right{3, 4}, hidden{5}},
		"one name twice":      tagged("a", 1, "a", 2, "b", 3),
		"misspelt options":    tagged("a,omitEmpty", 0, "b,", 2, "c, omitempty", 0, "d,omitempty,omitempty", 4, "-,", 5),
		"meaningless quoting": tagged("a,string", []int{1}, "b,string", Left{1, 2}, "c,string", time.Unix(1, 0).UTC()),
		"quoting":             tagged("a,string", "x", "b,string", new(1.5), "c,string", true, "d,string", json.Number("7")),
	} {
		t.Run(name, func(t *testing.T) {
			text, err := json.Marshal(v)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := jsonx.Append(nil, v); err != nil || string(got) != string(text) {
				t.Errorf("wrote %s, %v\nwant  %s", got, err, text)
			}
			got, want := reflect.New(reflect.TypeOf(v).Elem()).Interface(), reflect.New(reflect.TypeOf(v).Elem()).Interface()
			if err := json.Unmarshal(text, want); err != nil {
				t.Fatal(err)
			}
			if err := jsonx.Unmarshal(text, got); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("read %+v, %v\nwant %+v", got, err, want)
			}
		})
	}
}

func TestAQuotedStringMayHoldTheWordNull(t *testing.T) {
	type quoted struct {
		A, B string `json:",string"`
	}
	var got quoted
	if err := jsonx.Unmarshal([]byte(`{"A":"\"null\"","B":"null"}`), &got); err != nil || got != (quoted{A: "null"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnIrregularStructIsReadByTheSameRules(t *testing.T) {
	var got ticket
	err := jsonx.Unmarshal([]byte(`{"status":"open","other":[1],"n":1e3}`), &got)
	if err != nil || !reflect.DeepEqual(got, ticket{Status: "open", N: 1000}) {
		t.Errorf("got %+v, %v", got, err)
	}
	for in, want := range map[string]string{
		`{"Next":[{"Status":1}]}`: `column 20 ("/Next/0/Status"): expected a string, got a number`,
		`{"Next":[{}, []]}`:       `column 14 ("/Next/1"): expected an object, got an array`,
		`{"Next":["a"]}`:          `column 10 ("/Next/0"): expected an object, got a string`,
		`{"q":1}`:                 `column 6 ("/q"): expected an integer inside a string`,
		`{"N":1,"n":2}`:           `column 8 ("/n"): duplicate key "n"`,
		`{"Tie":1}`:               `column 2 ("/Tie"): the key matches several fields; use the exact letter case`,
	} {
		if err := jsonx.Unmarshal([]byte(in), new(ticket)); fmt.Sprint(err) != "invalid JSON at line 1, "+want {
			t.Errorf("%s: got %v, want %s", in, err, want)
		}
	}
}
