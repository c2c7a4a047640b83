package columns_test

import (
	"database/sql"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/internal/columns"
)

type (
	base struct {
		ID   int
		Name string
	}
	Audit  struct{ By string }
	Hidden struct{ Secret string }
)

func TestOf(t *testing.T) {
	type tagged struct {
		Plain   int
		Both    int `db:"own,option" json:"shared"`
		Shared  int `json:"json_name,omitempty"`
		Options int `json:",omitempty"`
		Skipped int `db:"-"`
		Private int `json:"-"`
		Stored  int `db:"stored" json:"-"`
		_       int
	}
	type embedding struct {
		base
		Name string
		time.Time
		sql.NullString
		Hidden `db:"-"`
	}
	type named struct {
		Audit `json:"audit"`
	}
	for _, tc := range []struct {
		name   string
		value  any
		hidden bool
		want   string
	}{
		{"tags", tagged{}, false, "Plain own json_name Options stored"},
		{"fields hidden from JSON", tagged{}, true, "Plain own json_name Options Private stored"},
		{"embedded by value", embedding{}, false, "ID Name Time NullString"},
		{"embedded under a name", named{}, false, "audit"},
		{"embedded by pointer", struct{ *Audit }{}, false, "Audit"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var names []string
			for _, c := range columns.Of(reflect.TypeOf(tc.value), "db", tc.hidden) {
				names = append(names, c.Name)
				if got := reflect.ValueOf(tc.value).FieldByIndex(c.Index).Type(); got != c.Type {
					t.Errorf("%s has type %s, but its index leads to %s", c.Name, c.Type, got)
				}
			}
			if got := strings.Join(names, " "); got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

func TestFold(t *testing.T) {
	for name, want := range map[string]string{
		"UserID": "userid", "user_id": "userid", " User\u00a0ID\t": "userid", "user-id": "userid", "ÉTÉ": "été", "a.b": "a.b",
	} {
		if got := columns.Fold(name); got != want {
			t.Errorf("Fold(%q) = %q, want %q", name, got, want)
		}
	}
}
