package api

import (
	"fmt"
	"net/netip"
	"reflect"
	"sync"

	"github.com/go-playground/validator/v10"

	"github.com/oneloop-go/oneloop/internal/jsonx"
)

// Rule adds a rule that validate tags may name, to the whole API. Add it before the routes that
// use it. The reason, such as "must not be a reserved word", is told to the client and shown in
// the document. Valid runs off the loop; it is also tried on a zero T during setup.
func Rule[T any](r *Router, name, reason string, valid func(T) bool) {
	want := reflect.TypeFor[T]()
	err := r.types.validators.register(name, func(fl validator.FieldLevel) bool {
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

// A validator copies its whole cache for each new struct type, which is quadratic. So after this
// many types, the next go to a new validator.
const typesPerValidator = 200

// validators gives each struct type a validator. All of them know the same rules.
type validators struct {
	byType sync.Map // reflect.Type to *validator.Validate

	mu    sync.Mutex
	rules map[string]validator.Func
	all   []*validator.Validate
	types int // of the last in all
}

func newValidators(ts *types) *validators {
	vs := &validators{rules: map[string]validator.Func{
		patternRule: func(fl validator.FieldLevel) bool { return ts.patterns[fl.Param()].MatchString(fl.Field().String()) },
		"unique":    isUnique,
		"ipv4":      isIPv4,
	}}
	vs.grow()
	return vs
}

func (vs *validators) grow() {
	v := validator.New(validator.WithRequiredStructEnabled())
	for name, rule := range vs.rules {
		_ = v.RegisterValidation(name, rule) // register has tried the name
	}
	vs.all, vs.types = append(vs.all, v), 0
}

// register is for setup.
func (vs *validators) register(name string, rule validator.Func) error {
	for _, v := range vs.all {
		if err := v.RegisterValidation(name, rule); err != nil {
			return err
		}
	}
	vs.rules[name] = rule
	return nil
}

// of is safe for concurrent use.
func (vs *validators) of(t reflect.Type) *validator.Validate {
	v, ok := vs.byType.Load(t)
	if !ok {
		vs.mu.Lock()
		defer vs.mu.Unlock()
		if vs.types++; vs.types > typesPerValidator {
			vs.grow()
		}
		v, _ = vs.byType.LoadOrStore(t, vs.all[len(vs.all)-1])
	}
	return v.(*validator.Validate)
}

func (vs *validators) check(structPointer reflect.Value) error {
	return vs.of(structPointer.Type().Elem()).Struct(structPointer.Interface())
}

// isIPv4 replaces the validator's rule, which accepts ::ffff:192.0.2.1.
func isIPv4(fl validator.FieldLevel) bool {
	addr, err := netip.ParseAddr(fl.Field().String())
	return err == nil && addr.Is4()
}

// isUnique replaces the validator's rule, which compares the pointers inside items by address.
func isUnique(fl validator.FieldLevel) bool {
	seen := map[any]bool{}
	for _, item := range fl.Field().Seq2() {
		if item = pointee(item); item.IsValid() && fl.Param() != "" {
			item = pointee(item.FieldByName(fl.Param()))
		}
		key, err := identity(item)
		if err != nil || seen[key] {
			return false
		}
		seen[key] = true
	}
	return true
}

// pointee returns the zero Value for a nil pointer.
func pointee(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	return v
}

// identity returns a map key that equal values share.
func identity(v reflect.Value) (key any, err error) {
	switch {
	case !v.IsValid():
	case isFlat(v.Type()):
		key = v.Interface()
	default:
		var encoded []byte
		encoded, err = jsonx.Append(nil, v.Interface())
		key = string(encoded)
	}
	return key, err
}

// isFlat reports whether == compares all that a value of t holds.
func isFlat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isFlat(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if !isFlat(f.Type) {
				return false
			}
		}
		return true
	default:
		return isScalar(t)
	}
}
