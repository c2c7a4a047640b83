package workers_test

import (
	"cmp"
	"database/sql"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

type event struct {
	ID int
	At time.Time
}

func inRandomZone(r *rand.Rand, at time.Time) time.Time {
	return at.In(time.FixedZone("", (r.IntN(97)-48)*900))
}

// createEvents stores times that are equal or close, each written in one of the database's ways.
func createEvents(t *testing.T, db *sql.DB, r *rand.Rand, column string, writers ...string) []event {
	t.Helper()
	sqltest.Exec(t, db, "create table events (id integer primary key, at "+column+" default current_timestamp); create index by_at on events (at, id)")
	sqltest.Exec(t, db, "insert into events (id) values (0)")
	steps := []time.Duration{0, time.Microsecond, time.Millisecond, 120 * time.Millisecond, time.Second, 10 * time.Second, time.Minute, 24 * time.Hour}
	for id := 1; id < 50; id++ {
		at := time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC).Add(steps[r.IntN(len(steps))] * time.Duration(r.IntN(3)-1))
		writer := writers[r.IntN(len(writers))]
		sqltest.Exec(t, db, "insert into events values ($2, "+writer+")", inRandomZone(r, at), id)
		if writer == "$1" {
			wantScan(t, db, []time.Time{at}, "select at from events where id = $1", id)
		}
	}
	all, err := workers.ScanAll[event](t.Context(), db, "select * from events order by id")
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestTimesCompareAsInstants(t *testing.T) {
	onSQLite := []string{"$1", "$1", "datetime($1)", "datetime($1, 'subsec')", "date($1)", "strftime('%F %R', $1)"}
	for _, tc := range []struct {
		name, column string
		open         func(testing.TB) *sql.DB
		writers      []string
	}{
		{"sqlite", "timestamp", sqltest.SQLite, onSQLite},
		{"sqlite", "text", sqltest.SQLite, onSQLite},
		{"postgres", "timestamp", sqltest.Postgres, []string{"$1"}},
		{"postgres", "timestamptz", sqltest.Postgres, []string{"$1"}},
	} {
		t.Run(tc.name+" "+tc.column, func(t *testing.T) {
			db, r := tc.open(t), rand.New(rand.NewPCG(1, 2))
			all := createEvents(t, db, r, tc.column, tc.writers...)
			for _, from := range all {
				check := func(where string, holds func(order int, e event) bool, args ...any) {
					t.Helper()
					var want []int
					for _, e := range all {
						if holds(e.At.Compare(from.At), e) {
							want = append(want, e.ID)
						}
					}
					wantScan(t, db, want, "select id from events where "+where+" order by id", append([]any{inRandomZone(r, from.At)}, args...)...)
				}
				for where, orders := range map[string][]int{
					"at = $1": {0}, "$1 = at": {0}, "at in ($1)": {0}, "$1 between at and at": {0}, "at <> $1": {-1, 1},
					"at < $1": {-1}, "at <= $1": {-1, 0}, "at > $1": {1}, "at >= $1": {0, 1},
					"$1 > at": {-1}, "$1 >= at": {-1, 0}, "$1 < at": {1}, "$1 <= at": {0, 1},
				} {
					check(where, func(order int, _ event) bool { return slices.Contains(orders, order) })
				}
				to := all[r.IntN(len(all))].At
				check("at between $1 and $2", func(order int, e event) bool { return order >= 0 && !e.At.After(to) }, to)
				check("(at, id) > ($1, $2)", func(order int, e event) bool { return cmp.Or(order, e.ID-from.ID) > 0 }, from.ID)
				check("(at, id) <= ($1, $2)", func(order int, e event) bool { return cmp.Or(order, e.ID-from.ID) <= 0 }, from.ID)
			}
			sorted, err := workers.ScanAll[time.Time](t.Context(), db, "select at from events order by at")
			if err != nil || !slices.IsSortedFunc(sorted, time.Time.Compare) {
				t.Errorf("order by gave %v, %v", sorted, err)
			}
		})
	}
}
