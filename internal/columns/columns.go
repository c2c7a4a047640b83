// Package columns sees a struct as a row of a table, for SQL and CSV alike.
package columns

import (
	"cmp"
	"reflect"
	"strings"
	"unicode"
)

// A Column is one field of a struct, or of a struct that it embeds by value.
type Column struct {
	Name  string
	Index []int // for reflect.Value.FieldByIndex
	Type  reflect.Type
}

// Of lists the exported fields of struct type t in order. A column is named by the given tag, or
// else by the json tag, or else by its field. The name "-" in the given tag leaves a field out, and
// so does one in the json tag, unless hidden is set.
func Of(t reflect.Type, tag string, hidden bool) []Column {
	var all []Column
	for _, f := range reflect.VisibleFields(t) {
		own, _, _ := strings.Cut(f.Tag.Get(tag), ",")
		shared, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if shared == "-" && hidden {
			shared = ""
		}
		if name := cmp.Or(own, shared, f.Name); f.IsExported() && name != "-" && !flattened(f, tag) && reachable(t, f.Index, tag) {
			all = append(all, Column{Name: name, Index: f.Index, Type: f.Type})
		}
	}
	return all
}

// flattened reports whether f stands for its own fields.
func flattened(f reflect.StructField, tag string) bool {
	return f.Anonymous && f.Type.Kind() == reflect.Struct && f.Tag.Get(tag) == "" && f.Tag.Get("json") == "" &&
		f.Type.PkgPath() != "time" && f.Type.PkgPath() != "database/sql"
}

func reachable(t reflect.Type, index []int, tag string) bool {
	for i := 1; i < len(index); i++ {
		if !flattened(t.FieldByIndex(index[:i]), tag) {
			return false
		}
	}
	return true
}

// Fold returns the form in which names are compared: "User ID", "user_id" and "UserID" are one.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
