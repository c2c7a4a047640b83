package workers_test

import (
	"database/sql"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/oneloop-go/oneloop/internal/sqltest"
	"github.com/oneloop-go/oneloop/workers"
)

func TestMigrate(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db *sql.DB) {
		const first, second = "create table runs (step integer); insert into runs values (1)", "insert into runs values (2)"
		wantRuns := func(when string, want ...int) {
			t.Helper()
			got, err := workers.ScanAll[int](t.Context(), db, "select step from runs order by step")
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s: the steps that ran are %v (%v), want %v", when, got, err, want)
			}
		}
		atOnce := func(steps ...string) {
			var replicas sync.WaitGroup
			for range 6 {
				replicas.Go(func() {
					if err := workers.Migrate(t.Context(), db, steps...); err != nil {
						t.Error(err)
					}
				})
			}
			replicas.Wait()
		}

		atOnce(first)
		wantRuns("on an empty database", 1)
		if err := workers.Migrate(t.Context(), db, first, second, "nonsense"); err == nil || !strings.Contains(err.Error(), "step 3") {
			t.Errorf("a bad step gave %v", err)
		}
		wantRuns("after a bad step", 1)
		atOnce(first, second)
		wantRuns("after an upgrade", 1, 2)
		if err := workers.Migrate(t.Context(), db, first); !errors.Is(err, workers.ErrNewerSchema) {
			t.Errorf("an older program got %v", err)
		}
		atOnce(first, second)
		wantRuns("after an older program", 1, 2)
	})
}
