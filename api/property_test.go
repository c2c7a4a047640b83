package api_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/internal/schematest"
)

var seeds = flag.Uint64("seeds", 2, "how many APIs of random routes to try")

// A kind is a family of types, with the JSON values and the rules that suit it.
type kind struct {
	types         []reflect.Type
	values, rules []string
}

func typesOf(values ...any) (all []reflect.Type) {
	for _, v := range values {
		all = append(all, reflect.TypeOf(v))
	}
	return all
}

var (
	textKind = kind{
		typesOf("", "", "", Status(""), color(""), optional[string]{}, checked[string]{}, blank[string]{}, nullable[string]{}, level(0)),
		strings.Fields(`"" "a" "a" "ab" "abc" "toolong" "éé" "12" "a\u00a0b" "a\rb" "a@example.com" "http://example.com" "192.0.2.1" "::ffff:192.0.2.1"`),
		strings.Split("min=2;max=3;len=2;gt=1;lt=0;eq=a;ne=a;oneof=a ab;noneof=a;oneof=;email;url;alpha;ascii;number;ipv4;alpha|number;"+
			"startswith=a;excludes=b;lowercase;country_code;datetime=2006;min=x", ";"),
	}
	numberKind = kind{
		typesOf(0, 0, int8(0), uint8(0), uint64(0), 0.0, float32(0), time.Second, json.Number(""), checked[int]{}, blank[int]{}),
		strings.Fields(`0 0 1 2 3 -1 2.5 1e0 300 9007199254740992 9007199254740993`),
		strings.Split("min=1;max=2;gt=0;lt=3;eq=2;ne=2;len=1;min=-1;max=2.5;min=1s;max=Inf;oneof=1 2;oneof=1.0;noneof=1;"+
			"max=9007199254740993;gt=9007199254740993;eq=1|eq=3;port;numeric", ";"),
	}
	kinds = []kind{
		textKind, textKind, numberKind, numberKind,
		{typesOf(false), []string{"true", "false"}, []string{"eq=true", "ne=true", "boolean"}},
		{typesOf(time.Time{}), strings.Fields(`"2024-05-17T09:30:00+05:30" "2999-01-01T00:00:00Z" "2024"`), []string{"gt", "lte", "min=2020"}},
		{typesOf([]byte{}), strings.Fields(`"" "YQ==" "YWJjZA==" "?"`), []string{"max=2", "min=1", "json"}},
		{typesOf(netip.Addr{}), strings.Fields(`"192.0.2.1" "::1" "a"`), []string{"ipv4"}},
		{[]reflect.Type{reflect.TypeFor[any](), reflect.TypeFor[json.RawMessage]()}, strings.Fields(`0 "a" true [] {} [1]`), []string{"max=2"}},
	}
	sizeRules   = strings.Split("min=1;max=1;len=2;ne=1;unique;unique;unique=A;gt=1|len=0", ";")
	commonRules = strings.Split("required;required;omitempty;omitempty;omitnil;omitzero;isdefault;required|email;omitempty|min=1;dive;endkeys;"+
		"required_with=A;required_without=B;required_without_all=A B;excluded_with=B;required_if=A 1;required_if=B a;required_if=A nil;"+
		"required_unless=B true;excluded_if=A;skip_unless=A 2;required_with=A|required_with=B;required_with=A|min=1;required_with=B.A;required_with=B.Z;"+
		"eqfield=A;nefield=B;gtfield=A;ltecsfield=B;fieldcontains=A;postcode_iso3166_alpha2_field=B", ";")
	somePatterns = []string{`^a`, `^\S+$`, `^.{2,3}$`, `^[\w\-]*$`, `\p{Greek}`}
)

// A model is a random type, and what is needed to make rules and values for it.
type model struct {
	typ    reflect.Type
	leaf   *kind
	elem   *model
	fields []*model
}

type generator struct{ *rand.Rand }

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

func (g *generator) model(depth int) *model {
	choice := g.IntN(12)
	if depth == 0 || choice > 5 {
		k := pick(g, kinds)
		return &model{typ: pick(g, k.types), leaf: &k}
	}
	if choice == 5 {
		return g.object(depth-1, false)
	}
	elem := g.model(depth - 1)
	t := []reflect.Type{reflect.PointerTo(elem.typ), reflect.PointerTo(elem.typ), reflect.SliceOf(elem.typ), reflect.SliceOf(elem.typ)}
	t = append(t, pick(g, []reflect.Type{
		reflect.ArrayOf(2, elem.typ), reflect.MapOf(reflect.TypeFor[string](), elem.typ), reflect.MapOf(reflect.TypeFor[uint8](), elem.typ),
	}))
	return &model{typ: t[choice], elem: elem}
}

func (g *generator) object(depth int, query bool) *model {
	m := new(model)
	var fields []reflect.StructField
	for _, name := range []string{"A", "B"}[:1+g.IntN(2)] {
		inner := g.model(depth)
		tag := "validate:" + strconv.Quote(strings.Join(g.rules(inner), ","))
		switch g.IntN(16) {
		case 0, 1:
			tag += " pattern:" + strconv.Quote(pick(g, somePatterns))
		case 2, 3:
			tag += " default:" + pick(g, []string{`"2"`, `"ab"`, `"true"`})
		case 4:
			tag += " json:" + pick(g, []string{`",string"`, `",omitempty"`, `",omitzero"`})
		}
		if query {
			tag += " query:" + strconv.Quote(name)
		}
		m.fields = append(m.fields, inner)
		fields = append(fields, reflect.StructField{Name: name, Type: inner.typ, Tag: reflect.StructTag(tag)})
	}
	m.typ = reflect.StructOf(fields)
	return m
}

func (g *generator) rules(m *model) (words []string) {
	for m.typ.Kind() == reflect.Pointer {
		m = m.elem
	}
	suited := sizeRules
	if m.leaf != nil {
		suited = m.leaf.rules
	}
	for range g.IntN(3) {
		words = append(words, pick(g, pick(g, [][]string{commonRules, commonRules, commonRules, suited, suited, suited, pick(g, kinds).rules})))
	}
	if m.elem != nil && g.IntN(2) == 0 {
		if words = append(words, "dive"); m.typ.Kind() == reflect.Map && g.IntN(2) == 0 {
			words = append(words, "keys", pick(g, []string{"min=2", "alpha", "required"}), "endkeys")
		}
		words = append(words, g.rules(m.elem)...)
	}
	return words
}

func (g *generator) value(m *model) string {
	var parts []string
	switch kind := m.typ.Kind(); {
	case g.IntN(30) == 0:
		return pick(g, []string{`"a"`, `1`, `true`, `{"x":[]}`})
	case g.IntN(30) == 0, kind == reflect.Pointer && g.IntN(4) == 0:
		return "null"
	case m.leaf != nil:
		return pick(g, m.leaf.values)
	case kind == reflect.Pointer:
		return g.value(m.elem)
	case kind == reflect.Struct:
		for i, f := range m.fields {
			if g.IntN(4) > 0 {
				parts = append(parts, strconv.Quote(m.typ.Field(i).Name)+":"+g.value(f))
			}
		}
	case kind == reflect.Map:
		for _, key := range []string{`"1"`, pick(g, []string{`"22"`, `"ab"`, `"+2"`, `"02"`})}[:g.IntN(3)] {
			parts = append(parts, key+":"+g.value(m.elem))
		}
	default:
		for range min(g.IntN(4), 2) {
			parts = append(parts, g.value(m.elem))
		}
		if len(parts) == 2 && g.IntN(3) == 0 {
			parts[1] = parts[0]
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	return "{" + strings.Join(parts, ",") + "}"
}

// route returns a type that passes setup.
func (g *generator) route(query bool) *model {
	for {
		if m := g.object(2, query); api.CheckType(m.typ) == nil {
			return m
		}
	}
}

// asRead rewrites a decoded JSON value with the liberties that the server allows and a schema does
// not state: a field that is null or zero may count as left out, null is an empty slice or map, and
// bytes may be a list.
func asRead(v any, m *model) any {
	if v == nil {
		return map[reflect.Kind]any{reflect.Slice: asList([]any{}, m), reflect.Map: map[string]any{}}[m.typ.Kind()]
	}
	m = m.target()
	if items, ok := v.([]any); ok {
		return asList(items, m)
	}
	members, _ := v.(map[string]any)
	for name, member := range members {
		switch i := slices.Index([]string{"A", "B"}, name); {
		case m.elem != nil:
			members[name] = asRead(member, m.elem)
		case i < 0 || i >= len(m.fields):
		case leftOut(member, m.typ.Field(i)):
			delete(members, name)
		default:
			members[name] = asRead(member, m.fields[i])
		}
	}
	return v
}

func asList(items []any, m *model) any {
	if m.typ == reflect.TypeFor[[]byte]() {
		return make([]byte, len(items))
	}
	for i := 0; m.elem != nil && i < len(items); i++ {
		items[i] = asRead(items[i], m.elem)
	}
	return items
}

var mayBeAbsent = regexp.MustCompile(`omitempty|omitzero|required_|excluded_|skip_`).MatchString

func leftOut(v any, f reflect.StructField) bool {
	sent := reflect.New(f.Type)
	isZero := json.Unmarshal([]byte(encode(v)), sent.Interface()) == nil && sent.Elem().IsZero()
	isWhole := f.Type.Kind() == reflect.Array || f.Type.Kind() == reflect.Struct
	return v == nil && !takesNull(f.Type) || isZero && (f.Type == reflect.TypeFor[color]() || isWhole && mayBeAbsent(f.Tag.Get("validate")))
}

func takesNull(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer || t != reflect.TypeFor[time.Time]() && reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

func (m *model) target() *model {
	for m.typ.Kind() == reflect.Pointer {
		m = m.elem
	}
	return m
}

func decode(t *testing.T, text string) (v any) {
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	if err := dec.Decode(&v); err != nil {
		t.Fatal(err, text)
	}
	return v
}

func encode(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

type routes struct {
	Paths map[string]struct {
		Post struct {
			Parameters  []struct{ Required bool }
			RequestBody any
		}
	}
}

func routesOf(t *testing.T, document string) (doc routes) {
	if err := json.Unmarshal([]byte(document), &doc); err != nil {
		t.Fatal(err)
	}
	return doc
}

// beyondSchemas matches the types that refuse more than a schema can say, and patterns, which the
// schema's validator runs as Go does.
var beyondSchemas = regexp.MustCompile(`level|netip|uint8\]|\]uint8|\[2\]|,string|pattern:`).MatchString

// randomAPI serves routes /0, /1 and so on.
func randomAPI(t *testing.T, g *generator, query bool) (models []*model, client *apptest.Client, document string) {
	a, r := newAPI()
	for i := range 60 {
		models = append(models, g.route(query))
		api.EchoType(r, fmt.Sprint("/", i), models[i].typ)
	}
	client = apptest.Start(t, a)
	return models, client, client.Get("/openapi.json").Body
}

func TestRandomBodiesAreHeldToTheirDocument(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
			models, client, document := randomAPI(t, g, false)
			compiler, accepted := schematest.Compiler(t, document), 0
			schemas := routesOf(t, document)
			for i, m := range models {
				path := fmt.Sprint("/", i)
				checkInput := schematest.Compile(t, compiler, "paths", path, "post", "requestBody", "content", "application/json", "schema")
				checkOutput := schematest.Compile(t, compiler, "paths", path, "post", "responses", "200", "content", "application/json", "schema")
				for range 20 {
					body := g.value(m)
					res := client.Post(path, body)
					err := checkInput(encode(asRead(decode(t, body), m)))
					switch {
					case res.Status == 200 && err != nil && body != "null":
						t.Errorf("%v\naccepts %s, and its document says %v", m.typ, body, err)
					case res.Status == 200 && checkOutput(res.Body) != nil && !strings.Contains(m.typ.String(), "color"): // outputs are not validated
						t.Errorf("%v\nanswers %s, and its document says %v", m.typ, res.Body, checkOutput(res.Body))
					case res.Status == 200:
						accepted++
						continue
					case res.Status != 400 && res.Status != 422:
						t.Errorf("%v\nanswers %s with %v", m.typ, body, res)
					case err == nil && checkInput(body) == nil && !beyondSchemas(m.typ.String()) && !strings.Contains(encode(schemas.Paths[path].Post.RequestBody), "description"):
						t.Errorf("%v\nrefuses %s, which its document allows: %v", m.typ, body, res)
					default:
						continue
					}
					break
				}
			}
			if accepted < 100 {
				t.Errorf("only %d bodies were accepted", accepted)
			}
		})
	}
}

func TestRandomQueriesAreHeldToTheirDocument(t *testing.T) {
	for seed := range (*seeds + 1) / 2 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := &generator{Rand: rand.New(rand.NewPCG(seed, 2))}
			models, client, document := randomAPI(t, g, true)
			compiler, accepted := schematest.Compiler(t, document), 0
			doc := routesOf(t, document)
			for i, m := range models {
				path := fmt.Sprint("/", i)
				for range 20 {
					query, sent := url.Values{}, make([]any, len(m.fields))
					for j, f := range m.fields {
						sent[j] = g.param(t, query, m.typ.Field(j).Name, f)
					}
					res := client.Post(path+"?"+query.Encode(), nil)
					if res.Status != 200 {
						if res.Status != 422 {
							t.Errorf("%v\nanswers %v with %v", m.typ, query, res)
						}
						continue
					}
					accepted++
					for j, v := range sent {
						err := schematest.Compile(t, compiler, "paths", path, "post", "parameters", fmt.Sprint(j), "schema")(encode(v))
						if v == nil && doc.Paths[path].Post.Parameters[j].Required || v != nil && err != nil {
							t.Errorf("%v\naccepts %v, and its document says %v", m.typ, query, err)
						}
					}
				}
			}
			if accepted < 100 {
				t.Errorf("only %d queries were accepted", accepted)
			}
		})
	}
}

// param adds a parameter to query, and returns the JSON value that it stands for, or nil for none.
func (g *generator) param(t *testing.T, query url.Values, name string, m *model) any {
	if m = m.target(); m.leaf == nil {
		var items []any
		for range g.IntN(3) {
			if item := g.param(t, query, name, m.elem); item != nil {
				items = append(items, item)
			}
		}
		if items == nil {
			return nil
		}
		return items
	}
	v := decode(t, pick(g, m.leaf.values))
	if g.IntN(4) == 0 || v == "" && m.typ != reflect.TypeFor[string]() {
		return nil
	}
	if m.typ == reflect.TypeFor[time.Duration]() {
		v = fmt.Sprint(v, "s")
	} else if m.typ == reflect.TypeFor[json.Number]() && g.IntN(4) == 0 {
		v = "a"
	}
	query.Add(name, fmt.Sprint(v))
	return v
}
