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

func TestSnapshotCopiesAtAnyDepth(t *testing.T) {
	type document struct{ Members map[string]any }
	build := func(n int) []any {
		return []any{[][]int{{n}}, []*int{&n, nil}, &[]int{n}, document{map[string]any{"list": []int{n}}}}
	}
	args := build(1)
	got, err := sqlscan.Snapshot(args)
	args[0].([][]int)[0][0], *args[1].([]*int)[0], (*args[2].(*[]int))[0] = 2, 2, 2
	args[3].(document).Members["list"].([]int)[0] = 2
	if err != nil || !reflect.DeepEqual(got, build(1)) {
		t.Errorf("got %v, %v", got, err)
	}

	cycle := make([]any, 2)
	cycle[0], cycle[1] = cycle, cycle
	if _, err := sqlscan.Snapshot([]any{cycle}); err == nil {
		t.Error("a slice that holds itself was accepted")
	}
}
