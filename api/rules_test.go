package api_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/internal/schematest"
)

// pair returns a struct whose field A has the tag, and whose field B has none.
func pair(a any, tag string, b any) reflect.Type {
	return reflect.StructOf([]reflect.StructField{
		{Name: "A", Type: reflect.TypeOf(a), Tag: reflect.StructTag(tag)}, {Name: "B", Type: reflect.TypeOf(b)},
	})
}

func serving(t *testing.T, typ reflect.Type) *apptest.Client {
	a, r := newAPI()
	api.EchoType(r, "/", typ)
	return apptest.Start(t, a)
}

func TestConditionsDecideWhetherAValueMayBeAbsent(t *testing.T) {
	for _, a := range []any{new(""), "", checked[string]{}} {
		for _, rules := range []string{
			"required_without=B,max=254,email", "max=254,email,required_without=B",
			"omitempty,required_without=B,email", "required_without=B,omitempty,email",
		} {
			t.Run(fmt.Sprintf("%T %s", a, rules), func(t *testing.T) {
				client := serving(t, pair(a, `json:"email,omitzero" validate:"`+rules+`"`, ""))
				want(t, client.Post("/", `{"B":"123"}`), 200, `{"B":"123"}`)
				want(t, client.Post("/", `{"email":"a@b.co"}`), 200, `{"email":"a@b.co","B":""}`)
				wantFaults(t, client.Post("/", `{}`), "body email: is required without B")
				wantFaults(t, client.Post("/", `{"email":"a","B":"123"}`), "body email: must be an email address")
				if text := client.Get("/openapi.json").Body; !strings.Contains(text, "Is required without B.") ||
					strings.Contains(encode(routesOf(t, text)), `"required":["email"]`) {
					t.Error(text)
				}
			})
		}
	}
	t.Run("a struct", func(t *testing.T) {
		client := serving(t, pair(tree{}, `json:",omitzero" validate:"required_if=B true"`, false))
		want(t, client.Post("/", `{}`), 200, `{"B":false}`)
		wantFaults(t, client.Post("/", `{"B":true}`), "body A: is required if B is true")
		wantFaults(t, client.Post("/", `{"A":{"kids":[]}}`), "body A.name: is required")
	})
}

func TestRulesThatWork(t *testing.T) {
	type item struct{ ID *int }
	for _, tt := range []struct {
		a                     any
		tag, good, bad, fault string
	}{
		{checked[string]{}, `validate:"omitempty,email"`, `"a@b.co"`, `"a"`, "A: must be an email address"},
		{checked[string]{}, `validate:"omitempty,max=3"`, `null`, `"toolong"`, "A: must have at most 3 characters"},
		{blank[string]{}, `validate:"omitempty" pattern:"^a"`, `"ab"`, `"b"`, "A: must match the regular expression ^a"},
		{level(0), `validate:"max=1"`, `"ab"`, `"abc"`, "A: must be at most 1"},
		{[]level{}, `validate:"dive,max=1"`, `["ab"]`, `["abc"]`, "A[0]: must be at most 1"},
		{color(""), ``, `"red"`, `"pink"`, "A: is not an accepted value"},
		{[]color{}, ``, `["red"]`, `[""]`, "A[0]: is not an accepted value"},
		{[]item{}, `validate:"unique"`, `[{"ID":1},{"ID":2}]`, `[{"ID":1},{"ID":1}]`, "A: must not have duplicates"},
		{[]*item{}, `validate:"unique=ID"`, `[{"ID":1},null]`, `[{"ID":1},{"ID":1}]`, "A: must not have duplicates"},
		{"", `validate:"ipv4"`, `"192.0.2.1"`, `"::ffff:192.0.2.1"`, "A: must be an IPv4 address"},
		{"", `validate:"gtfield=B"`, `"a"`, `""`, "A: must have a length that is more than that of B"},
		{[]float64{}, ``, `[1,0]`, `[1,null]`, "A[1]: must not be null"},
		{map[string][]time.Time{}, ``, `{"a":[]}`, `{"a":[null],"b":null}`, "A.a[0]: must not be null"},
		{0, `validate:"max=9007199254740993"`, `9007199254740993`, `9007199254740994`, "A: must be at most 9007199254740993"},
		{"", `db:"a" gorm:"size:3;default:x" yaml:"a" xml:"a,attr" toml:"a" env:"A" bson:"a" binding:"max=1" validate:"max=1" required:"false"`,
			`"a"`, `"ab"`, "A: must have at most 1 character"},
	} {
		t.Run(fmt.Sprintf("%T %s", tt.a, tt.tag), func(t *testing.T) {
			client := serving(t, pair(tt.a, tt.tag, ""))
			want(t, client.Post("/", `{"A":`+tt.good+`}`), 200, `{"A":`+tt.good+`,"B":""}`)
			wantFaults(t, client.Post("/", `{"A":`+tt.bad+`}`), "body "+tt.fault)
		})
	}
}

func TestRulesThatCannotWorkAreRefused(t *testing.T) {
	for _, tt := range []struct {
		a    any
		tag  string
		b    any
		want string
	}{
		{0, `validate:"email"`, 0, "it needs a string, not a int"},
		{[]string{}, `validate:"excludes=a"`, 0, "put dive before it"},
		{time.Time{}, `validate:"min=2020-01-01"`, 0, "compares with the present"},
		{time.Second, `validate:"oneof=1s 2s"`, 0, "plain integer"},
		{"", `validate:"oneof="`, 0, "it needs choices"},
		{"", `validate:"lt=0"`, 0, "no length is below 0"},
		{"", `validate:"required=false"`, 0, "it takes no parameter"},
		{"", `validate:"validateFn"`, 0, "needs a method Validate"},
		{new(""), `validate:"omitempty,required"`, 0, "required would be ignored"},
		{[]string{}, `validate:"dive,omitempty|email"`, 0, "must stand alone"},
		{[]string{}, `validate:"dive,endkeys,email"`, 0, "dive,keys,RULES,endkeys"},
		{[]*struct{ ID any }{}, `validate:"unique=ID"`, 0, "cannot be compared"},
		{[]*tree{}, `validate:"unique=ID"`, 0, "has no field ID"},
		{"", `validate:"required_if=B"`, 0, "a value after each field"},
		{"", `validate:"required_if=B 1 B 2"`, 0, "names a field twice"},
		{"", `validate:"required_if=B nil"`, new(0), "required_without"},
		{"", `validate:"required_if=B yes"`, false, `cannot compare a bool with "yes"`},
		{"", `validate:"required_with=B.Title"`, tree{}, "has no field Title"},
		{"", `validate:"required_with=B|email"`, 0, "put a comma between them"},
		{0, `validate:"gtfield=B"`, 0.5, "cannot compare a int with a float64"},
		{tree{}, `validate:"eqfield=B"`, tree{}, "cannot compare"},
		{json.RawMessage{}, `default:"2"`, 0, "works only on a scalar"},
		{"", `json:"-" pattern:"a"`, 0, "no request can set it"},
		{"", `validate:"min=1" validate:"max=2"`, 0, "two validate tags"},
		{"", `Validate:"required"`, 0, "validate, in lower case"},
		{"", `binding:"required"`, 0, "use a validate tag"},
		{"", `uri:"id"`, 0, "use a path tag"},
		{"", `format:"email"`, 0, `validate:"email"`},
		{0, `readOnly:"true"`, 0, "an input type that lacks the field"},
	} {
		if err := api.CheckType(pair(tt.a, tt.tag, tt.b)); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%T %s:\ngot  %v\nwant %s", tt.a, tt.tag, err, tt.want)
		}
	}
}

type Body struct {
	Text string `validate:"required"`
}

func TestEmbeddedTypes(t *testing.T) {
	t.Run("a string is a member", func(t *testing.T) {
		type input struct {
			Status `validate:"oneof=open shut"`
			N      int
		}
		client := echoing[input](t, "/")
		want(t, client.Post("/", `{"Status":"open","N":1}`), 200, `{"Status":"open","N":1}`)
		wantFaults(t, client.Post("/", `{"status":"ajar","N":"x"}`), "body N: must be an integer, not a string", "body Status: must be one of open, shut")
		check := schematest.At(t, client.Get("/openapi.json").Body, "components", "schemas", "InputInput")
		if check(`{"Status":"open"}`) != nil || check(`{"Status":"ajar"}`) == nil || check(`{"N":1}`) == nil {
			t.Error("the schema differs from the rules")
		}
	})
	t.Run("inside JSON, a struct named Body is like any other", func(t *testing.T) {
		client := echoing[[]struct{ Body }](t, "/")
		want(t, client.Post("/", `[{"Text":"a"}]`), 200, `[{"Text":"a"}]`)
		wantFaults(t, client.Post("/", `[{}]`), "body [0].Text: is required")
	})
}

func TestANumberParameterIsANumber(t *testing.T) {
	client := echoing[struct {
		N json.Number `query:"n"`
	}](t, "/")
	want(t, client.Post("/?n=9007199254740993", nil), 200, `{"N":9007199254740993}`)
	wantFaults(t, client.Post("/?n=x", nil), "query n: must be a number")
}

func TestHeadersThatOpenAPIIgnoresAreNotParameters(t *testing.T) {
	type needed struct {
		Token  string `header:"authorization" validate:"required"`
		Accept string `header:"Accept"`
		Media  string `header:"Content-Type"`
		Trace  string `header:"X-Trace"`
	}
	a, r := newAPI()
	api.Get(r, "/needed", echo[needed])
	api.Get(api.Bearer(r, userKey, checkToken), "/guarded", ignore[needed])
	api.Get(r, "/optional", ignore[struct {
		Token string `header:"Authorization"`
	}])
	client := apptest.Start(t, a)
	want(t, client.WithHeader("Authorization", "a").WithHeader("Accept", "*/*").Get("/needed"), 200, `{"Token":"a","Accept":"*/*","Media":"","Trace":""}`)
	res := client.Get("/openapi.json")
	doc := apptest.JSON[struct {
		Paths map[string]map[string]struct {
			Parameters []struct{ Name string }
			Security   []map[string][]string
		}
		Components struct{ SecuritySchemes map[string]map[string]string }
	}](res)
	for _, tt := range [][2]any{
		{doc.Paths["/needed"]["get"], "{[{X-Trace}] [map[header:[]]]}"},
		{doc.Paths["/guarded"]["get"], "{[{X-Trace}] [map[bearer:[]]]}"},
		{doc.Paths["/optional"]["get"], "{[] [map[header:[]] map[]]}"},
		{doc.Components.SecuritySchemes["header"], "map[in:header name:Authorization type:apiKey]"},
	} {
		if fmt.Sprint(tt[0]) != tt[1] {
			t.Errorf("got  %v\nwant %v", tt[0], tt[1])
		}
	}
}

// addRoutes adds routes that each have their own input type, and the same default id.
func addRoutes(r *api.Router, n int) {
	for i := range n {
		api.EchoType(r, fmt.Sprintf("/%c/{id}", '一'+i), pair("", fmt.Sprintf(`validate:"max=%d,own"`, i), 0))
	}
}

func TestAddingRoutesIsLinear(t *testing.T) {
	bytesPerRoute := func(n int) uint64 {
		_, r := newAPI()
		api.Rule(r, "own", "must be fine", func(string) bool { return true })
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		addRoutes(r, n)
		runtime.ReadMemStats(&after)
		return (after.TotalAlloc - before.TotalAlloc) / uint64(n)
	}
	if few, many := bytesPerRoute(200), bytesPerRoute(1600); many > few*3/2 {
		t.Errorf("a route allocates %d bytes among 200, and %d among 1,600", few, many)
	}
}

func BenchmarkSetup(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint("add/", n), func(b *testing.B) {
			for b.Loop() {
				_, r := newAPI()
				for i := range n {
					api.Post(r, fmt.Sprintf("/r%d/{id}", i), echo[signup])
				}
			}
		})
		b.Run(fmt.Sprint("add and document, a type each/", n), func(b *testing.B) {
			for b.Loop() {
				_, r := newAPI()
				api.Rule(r, "own", "must be fine", func(string) bool { return true })
				addRoutes(r, n)
				if _, err := r.Document(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
