package sqlscan

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"reflect"
)

// Snapshot returns a query's arguments as they are now, for another goroutine to read later. It
// asks each driver.Valuer for its value, and copies slices, maps and what pointers point to.
func Snapshot(args []any) ([]any, error) {
	copies := make([]any, len(args))
	for i, arg := range args {
		var err error
		if copies[i], err = snapshot(arg); err != nil {
			return nil, fmt.Errorf("sql: argument $%d: %w", i+1, err)
		}
	}
	return copies, nil
}

func snapshot(arg any) (_ any, err error) {
	if named, ok := arg.(sql.NamedArg); ok {
		named.Value, err = snapshot(named.Value)
		return named, err
	}
	v := reflect.ValueOf(arg)
	if valuer, ok := arg.(driver.Valuer); ok && (v.Kind() != reflect.Pointer || !v.IsNil()) {
		if arg, err = valuer.Value(); err != nil {
			return nil, err
		}
		v = reflect.ValueOf(arg)
	}
	var clone reflect.Value
	switch kind := v.Kind(); {
	case kind == reflect.Slice && !v.IsNil():
		clone = reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(clone, v)
	case kind == reflect.Map && !v.IsNil():
		clone = reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			clone.SetMapIndex(key, value)
		}
	case kind == reflect.Pointer && !v.IsNil():
		clone = reflect.New(v.Type().Elem())
		clone.Elem().Set(v.Elem())
	default:
		return arg, nil
	}
	return clone.Interface(), nil
}
