package api

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-playground/validator/v10"
)

// rules are a validate tag, cut at each dive.
//
// The validator judges every value, but is shown one struct or one item at a time. Left to dive
// by itself it would skip the structs in a list that lacks the tag, and would gather a million
// faults from a body of a million bad items.
type rules struct {
	own         []string     // for the value itself, such as "min=3"
	keys, items *rules       // for what is inside it; nil if there are none
	box         reflect.Type // a struct of one field with the own rules; nil if there are none
}

var noRules = &rules{}

// Rule adds a rule that validate tags may name, to the whole API. Add it before the routes that
// use it. The reason, such as "must not be a reserved word", is told to the client and shown in
// the document. Valid runs off the loop; it is also tried on a zero T during setup.
func Rule[T any](r *Router, name, reason string, valid func(T) bool) {
	want := reflect.TypeFor[T]()
	err := r.types.validator.RegisterValidation(name, func(fl validator.FieldLevel) bool {
		v := fl.Field()
		if v.Kind() != want.Kind() || !v.CanConvert(want) {
			panic(fmt.Sprintf("the rule is for a %v", want))
		}
		return valid(v.Convert(want).Interface().(T))
	})
	if err != nil {
		panic(fmt.Sprintf("api: rule %q: %v", name, err))
	}
	r.types.reasons[name] = reason
}

// patternRule carries a pattern tag. Its parameter is in hex, since a comma or a bar would end it.
const patternRule = "patterntag"

func newTypes() *types {
	ts := &types{
		shapes:    map[shapeKey]*shape{},
		validator: validator.New(validator.WithRequiredStructEnabled()),
		patterns:  map[string]*regexp.Regexp{},
		reasons:   map[string]string{},
	}
	_ = ts.validator.RegisterValidation(patternRule, func(fl validator.FieldLevel) bool { // only an empty name fails
		return ts.patterns[fl.Param()].MatchString(fl.Field().String())
	})
	return ts
}

// adopt reads the rules and defaults of an object's fields, and tells the validator of them.
// Those of all that are not in s.fields are never bound, and so never checked.
func (ts *types) adopt(s *shape, all []*field) (err error) {
	if s.way == outbound {
		return nil
	}
	tags := map[reflect.Type]map[string]string{}
	for _, f := range all {
		if err := ts.readRules(f); err != nil {
			return fmt.Errorf("field %s: %w", f, err)
		}
		if tags[f.owner] == nil {
			tags[f.owner] = map[string]string{}
		}
		tags[f.owner][f.Name] = validatorTag(f.Type, f.rules.own)
		s.hasRules = s.hasRules || len(f.rules.own) > 0
	}
	for owner, byField := range tags {
		ts.validator.RegisterStructValidationMapRules(byField, reflect.Zero(owner).Interface())
	}
	ts.unfinished = append(ts.unfinished, s)
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("the validator cannot use the tags of %v: %v", s.typ, v)
		}
	}()
	_ = ts.validator.Struct(reflect.New(s.typ).Interface()) // only a panic is of interest
	return nil
}

func (ts *types) readRules(f *field) (err error) {
	var words []string
	if tag := f.Tag.Get("validate"); tag != "" && (tag != "-" || f.shape != nil && f.shape.target().kind != leaf) {
		words = strings.Split(tag, ",")
	}
	if f.shape == nil {
		if words != nil {
			return errors.New("it has a validate tag, but no request can set it; remove the tag")
		}
		return nil
	}
	if f.rules, err = ts.parseRules(f.Type, words, f.Tag.Get("pattern"), f.owner); err != nil {
		return err
	}
	return ts.readDefault(f)
}

// parseRules cuts words at each dive, and gives any pattern to the innermost value. The owner is
// nil where a rule cannot refer to other fields.
func (ts *types) parseRules(t reflect.Type, words []string, pattern string, owner reflect.Type) (r *rules, err error) {
	r = &rules{own: words}
	inner := indirect(t)
	container := inner.Kind() == reflect.Slice || inner.Kind() == reflect.Array || inner.Kind() == reflect.Map
	dive := slices.Index(words, "dive")
	switch {
	case dive >= 0 && (!container || isBytes(inner) || ownJSON(inner, inbound) || ownText(inner, inbound)):
		return nil, fmt.Errorf("dive needs a plain slice or map, not a %v; remove it", t)
	case dive >= 0:
		r.own = words[:dive]
		err = ts.parseInnerRules(r, inner, words[dive+1:], pattern)
	case pattern != "" && container && inner.Elem() != inner:
		err = ts.parseInnerRules(r, inner, nil, pattern)
	case pattern != "":
		err = ts.addPattern(r, t, pattern)
	}
	if err != nil {
		return nil, err
	}
	for _, word := range r.own {
		for rule := range strings.SplitSeq(word, "|") {
			if err := ts.tryRule(t, rule, owner); err != nil {
				return nil, fmt.Errorf("validate rule %q: %w", rule, err)
			}
		}
	}
	if len(r.own) > 0 {
		r.box = boxFor(t, r.own)
	}
	return r, nil
}

func (ts *types) parseInnerRules(r *rules, container reflect.Type, words []string, pattern string) (err error) {
	if len(words) > 0 && words[0] == "keys" {
		end := slices.Index(words, "endkeys")
		if end < 0 || container.Kind() != reflect.Map {
			return errors.New("the rule keys needs a map, and an endkeys after it")
		}
		if r.keys, err = ts.parseRules(container.Key(), words[1:end], "", nil); err != nil {
			return err
		}
		words = words[end+1:]
	}
	r.items, err = ts.parseRules(container.Elem(), words, pattern, nil)
	return err
}

var goOnlySyntax = regexp.MustCompile(`\(\?[imsUP-]+[:)<]|\\[AzQ]|\\[pP][A-Z]|\[:\^?[a-z]+:\]`)

func (ts *types) addPattern(r *rules, t reflect.Type, pattern string) (err error) {
	if indirect(t).Kind() != reflect.String {
		return fmt.Errorf("a pattern needs a string, not a %v", t)
	}
	if part := goOnlySyntax.FindString(strings.ReplaceAll(pattern, `\\`, "")); part != "" {
		return fmt.Errorf("its pattern has %s, which JSON Schema reads differently; write it as JavaScript would", part)
	}
	key := hex.EncodeToString([]byte(pattern))
	if ts.patterns[key], err = regexp.Compile(pattern); err != nil {
		return fmt.Errorf("its pattern: %w", err)
	}
	if len(r.own) == 0 && t.Kind() == reflect.Pointer {
		r.own = []string{"omitnil"}
	}
	r.own = append(slices.Clip(r.own), patternRule+"="+key)
	return nil
}

// tryRule finds now the mistakes that the validator would panic at during a request.
func (ts *types) tryRule(t reflect.Type, rule string, owner reflect.Type) (err error) {
	name, param := cutRule(rule)
	t = indirect(t)
	sample := reflect.New(t).Elem()
	switch {
	case name == "-" || name == "structonly" || name == "nostructlevel":
		return errors.New("nested values are always validated; give this field a type with no rules instead")
	case t.Kind() == reflect.Interface && name != "required" && !isOmit(name):
		return errors.New("a client could send any kind of value here; give the field a precise type")
	case name == "unique" && param == "" && (t.Kind() == reflect.Slice || t.Kind() == reflect.Array || t.Kind() == reflect.Map) &&
		!hashable(indirect(t.Elem())):
		return fmt.Errorf("items of type %v cannot be compared; for structs, name a field, as in unique=ID", t.Elem())
	case crossField(name) && owner == nil:
		return errors.New("after dive, a rule cannot refer to other fields")
	case crossField(name):
		for _, other := range otherFields(name, param) {
			first, _, _ := strings.Cut(other, ".")
			if _, ok := owner.FieldByName(first); !ok {
				return fmt.Errorf("%v has no field %s; use its name in Go", owner, first)
			}
		}
		return nil
	case t.Kind() == reflect.Slice:
		sample = reflect.MakeSlice(t, 1, 1)
	}
	defer func() {
		if v := recover(); strings.HasPrefix(fmt.Sprint(v), "Undefined validation") {
			err = errors.New("there is no such rule; check its spelling, or add it with api.Rule before this route")
		} else if v != nil {
			err = fmt.Errorf("it does not work on a %v: %v", t, v)
		}
	}()
	ts.passes(sample, []string{rule})
	return nil
}

// hashable reports whether every value of t can be a map's key.
func hashable(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return hashable(t.Elem())
	case reflect.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return !hashable(f.Type) })
	default:
		return t.Comparable() && t.Kind() != reflect.Interface
	}
}

// passes reports whether v meets those of the rules that need no other field. It is for setup.
func (ts *types) passes(v reflect.Value, words []string) bool {
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return slices.ContainsFunc(strings.Split(word, "|"), func(rule string) bool {
			name, _ := cutRule(rule)
			return crossField(name)
		})
	})
	if len(words) == 0 {
		return true
	}
	box := reflect.New(boxFor(v.Type(), words))
	box.Elem().Field(0).Set(v)
	return ts.validator.Struct(box.Interface()) == nil
}

// accepts is passes for a field's value and all that is inside it.
func (ts *types) accepts(v reflect.Value, f *field) bool {
	k := checker{types: ts}
	k.descend(v, f.shape, f.rules)
	return len(k.faults) == 0 && ts.passes(v, f.rules.own)
}

// boxFor returns a struct to check a lone value in. The validator's Var ignores rules on structs.
func boxFor(t reflect.Type, words []string) reflect.Type {
	tag := reflect.StructTag("validate:" + strconv.Quote(validatorTag(t, words)))
	return reflect.StructOf([]reflect.StructField{{Name: "Value", Type: t, Tag: tag}})
}

// validatorTag keeps the validator from going further in.
func validatorTag(t reflect.Type, words []string) string {
	if len(words) > 0 && indirect(t).Kind() == reflect.Struct {
		words = append(slices.Clip(words), "nostructlevel")
	}
	return cmp.Or(strings.Join(words, ","), "-")
}

var unescapeParam = strings.NewReplacer("0x2C", ",", "0x7C", "|")

func cutRule(rule string) (name, param string) {
	name, param, _ = strings.Cut(rule, "=")
	return name, unescapeParam.Replace(param)
}

func isOmit(name string) bool { return name == "omitempty" || name == "omitzero" || name == "omitnil" }

var crossField = regexp.MustCompile(`^((eq|ne|gt|gte|lt|lte)(cs)?field|field(contains|excludes)|postcode_iso3166_alpha2_field|` +
	`skip_unless|(required|excluded)_(if|unless|with(out)?(_all)?))$`).MatchString

// otherFields returns the Go names in a cross-field rule's parameter.
func otherFields(name, param string) (names []string) {
	paired := strings.HasSuffix(name, "_if") || strings.HasSuffix(name, "_unless")
	for i, word := range splitParam(param) {
		if !paired || i%2 == 0 {
			names = append(names, word)
		}
	}
	return names
}

var paramWord = regexp.MustCompile(`'[^']*'|\S+`)

func splitParam(param string) []string {
	words := paramWord.FindAllString(param, -1)
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, "'", "")
	}
	return words
}

// skipsZero reports whether a zero value is exempt from all further checks.
func (r *rules) skipsZero() bool {
	return slices.Contains(r.own, "omitempty") || slices.Contains(r.own, "omitzero")
}

func (r *rules) forItems() *rules { return cmp.Or(r.items, noRules) }
func (r *rules) forKeys() *rules  { return cmp.Or(r.keys, noRules) }
