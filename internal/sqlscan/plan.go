package sqlscan

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/oneloop-go/oneloop/internal/columns"
)

// A plan says where the columns with certain names go in a type. It never changes.
type plan struct {
	names   []string
	targets []target
}

// A target is the part of a row that one column goes to.
type target struct {
	index []int // of a field; empty for the whole row
	t     reflect.Type
	set   setter
	array bool // it may take a PostgreSQL array, which only the column's type can tell
}

// plansPerType is how many of its latest plans a type keeps.
const plansPerType = 32

var plans sync.Map // of *atomic.Pointer[[]*plan], by reflect.Type

// planFor fails if the columns do not fit t.
func planFor(t reflect.Type, names []string) (*plan, error) {
	entry, ok := plans.Load(t)
	if !ok {
		entry, _ = plans.LoadOrStore(t, new(atomic.Pointer[[]*plan]))
	}
	latest := entry.(*atomic.Pointer[[]*plan])
	var known []*plan
	if list := latest.Load(); list != nil {
		known = *list
	}
	for _, p := range known {
		if slices.Equal(p.names, names) {
			return p, nil
		}
	}
	targets, err := targetsOf(t, names)
	if err != nil {
		return nil, err
	}
	for i := range targets {
		to := &targets[i]
		if to.set = setterFor(to.t); to.set == nil {
			return nil, fmt.Errorf("sql: column %q cannot be read into %s, which is no sql.Scanner", names[i], to.t)
		}
		to.array = isSlice(to.t) || to.t.Kind() == reflect.Interface
	}
	p := &plan{slices.Clone(names), targets}
	latest.Store(new(append([]*plan{p}, known[:min(len(known), plansPerType-1)]...)))
	return p, nil
}

func targetsOf(t reflect.Type, names []string) ([]target, error) {
	if len(names) == 1 && setterFor(t) != nil {
		return []target{{t: t}}, nil
	}
	if t.Kind() != reflect.Struct || t == timeType {
		return nil, fmt.Errorf("sql: the columns (%s) cannot be read into %s; use a struct or workers.Row", strings.Join(names, ", "), t)
	}
	fields := fieldsOf(t)
	targets := make([]target, len(names))
	taken := make(map[string]bool, len(names))
	for i, name := range names {
		key := columns.Fold(name)
		switch matches := fields[key]; {
		case len(matches) == 0:
			return nil, fmt.Errorf("sql: %s has no field for column %q; add one, or rename the column with AS", t, name)
		case len(matches) > 1:
			return nil, fmt.Errorf("sql: %s has %d fields for column %q; tell them apart with db tags", t, len(matches), name)
		case taken[key]:
			return nil, fmt.Errorf("sql: the result has two columns named %q; rename one with AS", name)
		default:
			index := matches[0].Index
			targets[i], taken[key] = target{index: index, t: t.FieldByIndex(index).Type}, true
		}
	}
	return targets, nil
}

var fieldCache sync.Map // of fieldsOf

// fieldsOf groups a struct's columns by their folded names.
func fieldsOf(t reflect.Type) map[string][]columns.Column {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.(map[string][]columns.Column)
	}
	fields := map[string][]columns.Column{}
	for _, c := range columns.Of(t, "db", true) {
		key := columns.Fold(c.Name)
		fields[key] = append(fields[key], c)
	}
	fieldCache.Store(t, fields)
	return fields
}
