package sqldb

import (
	"context"
	"database/sql"
	"math"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
	"weak"
)

func TestLimitFollowsItsSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l Limit
		wantFree := func(size, want int) {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			got := 0
			for got <= want && l.Acquire(ctx, size) == nil {
				got++
			}
			if got != want {
				t.Fatalf("with a size of %d, got %d more slots, want %d", size, got, want)
			}
		}
		wantFree(2, 2)
		wantFree(5, 3)
		wantFree(3, 0) // five are held
		l.Release()
		l.Release()
		wantFree(3, 0)
		l.Release()
		wantFree(3, 1)

		l.resize(math.MaxInt)
		wantFree(4, 1)
	})
}

func TestARecordDoesNotKeepItsDatabaseAlive(t *testing.T) {
	db := new(sql.DB)
	record, key := Of(db), weak.Make(db)
	if err := record.Cursors.Acquire(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	runtime.GC()
	if key.Value() != nil {
		t.Error("the database is still reachable")
	}
	record.Cursors.Release()
}
