package sqlscan_test

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"reflect"
	"testing"

	"github.com/oneloop-go/oneloop/internal/sqlscan"
)

func TestSnapshotIsUnmovedByLaterChanges(t *testing.T) {
	data, n, members := []byte("a"), 1, map[string]int{"a": 1}
	got, err := sqlscan.Snapshot([]any{
		data, &n, members, sql.Named("data", data), sql.Null[[]byte]{V: data, Valid: true},
		nil, []byte(nil), []byte{}, (*sql.NullString)(nil),
	})
	data[0], n, members["a"] = 'b', 2, 2
	want := []any{
		[]byte("a"), new(1), map[string]int{"a": 1}, sql.Named("data", []byte("a")), []byte("a"),
		nil, []byte(nil), []byte{}, (*sql.NullString)(nil),
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
}

type badValuer struct{}

func (badValuer) Value() (driver.Value, error) { return nil, errors.New("no value") }

func TestSnapshotNamesABadArgument(t *testing.T) {
	if _, err := sqlscan.Snapshot([]any{1, badValuer{}}); err == nil || err.Error() != "sql: argument $2: no value" {
		t.Errorf("got %v", err)
	}
}
