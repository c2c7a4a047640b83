package workers_test

import (
	"database/sql"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/internal/jsonx"
	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

var sampleTime = time.Date(2024, 2, 29, 23, 30, 1, 123456000, time.FixedZone("", -5*3600))

// createSamples makes a row with a value of each kind, one of empty values, and one of NULLs.
func createSamples(t *testing.T, db *sql.DB) {
	t.Helper()
	sqltest.Exec(t, db, `create table samples (id integer, name text, data bytea, big bigint, ratio double precision,
		small real, price numeric(10, 2), active boolean, seen timestamptz, stamp timestamp, born date, extra json)`)
	const insert = "insert into samples values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)"
	day := time.Date(2000, 1, 2, 0, 0, 0, 0, time.UTC)
	sqltest.Exec(t, db, insert, 1, "Zoë <b>", []byte{0, 255}, int64(1<<53+1), 0.1, 0.1, "12.50", true, sampleTime, sampleTime, day, `{"a":[1]}`)
	sqltest.Exec(t, db, insert, 2, "", []byte{}, 0, 2e6, 0, "100", false, day, day, day, `[]`)
	sqltest.Exec(t, db, "insert into samples (id) values (3)")
}

func TestRowHasTheSameJSONOnEachDatabase(t *testing.T) {
	const want = `[{"id":1,"name":"Zoë \u003cb\u003e","data":"AP8=","big":9007199254740993,"ratio":0.1,"small":0.1,"price":12.5,"active":true,` +
		`"seen":"2024-03-01T04:30:01.123456Z","born":"2000-01-02T00:00:00Z","extra":{"a":[1]}},` +
		`{"id":2,"name":"","data":"","big":0,"ratio":2000000,"small":0,"price":100,"active":false,` +
		`"seen":"2000-01-02T00:00:00Z","born":"2000-01-02T00:00:00Z","extra":[]},` +
		`{"id":3,"name":null,"data":null,"big":null,"ratio":null,"small":null,"price":null,"active":null,"seen":null,"born":null,"extra":null}]`
	sqltest.Each(t, func(t *testing.T, db *sql.DB) {
		createSamples(t, db)
		rows, err := workers.ScanAll[workers.Row](t.Context(), db,
			"select id, name, data, big, ratio, small, price, active, seen, born, extra from samples order by id")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := jsonx.Append(nil, rows); string(got) != want || err != nil {
			t.Errorf("got  %s, %v\nwant %s", got, err, want)
		}
	})
}

func TestRowWithTooFewValuesIsAnError(t *testing.T) {
	if text, err := (workers.Row{Columns: []string{"a"}}).MarshalJSON(); err == nil {
		t.Errorf("got %s", text)
	}
}

func wantScan[T any](t *testing.T, db *sql.DB, want []T, query string, args ...any) {
	t.Helper()
	if got, err := workers.ScanAll[T](t.Context(), db, query, args...); !reflect.DeepEqual(got, want) || err != nil {
		t.Errorf("%s:\ngot  %+v, %v\nwant %+v", query, got, err, want)
	}
}

func TestScanConverts(t *testing.T) {
	type (
		label  string
		key    struct{ ID uint8 }
		sample struct {
			key
			Title  *label `db:"name" json:"title"`
			Secret []byte `db:"data" json:"-"`
			Large  *int64 `json:"big"`
			Price  sql.Null[float64]
			Active *bool
			Extra  json.RawMessage
			Unused string
		}
	)
	sqltest.Each(t, func(t *testing.T, db *sql.DB) {
		createSamples(t, db)
		wantScan(t, db, []sample{
			{key{1}, new(label("Zoë <b>")), []byte{0, 255}, new(int64(1<<53 + 1)), sql.Null[float64]{V: 12.5, Valid: true}, new(true), []byte(`{"a":[1]}`), ""},
			{key{2}, new(label("")), []byte{}, new(int64(0)), sql.Null[float64]{V: 100, Valid: true}, new(false), []byte(`[]`), ""},
			{key: key{3}},
		}, "select id, name, data, big, price, active, extra from samples order by id")

		utc := sampleTime.UTC()
		wantScan(t, db, []time.Time{utc}, "select seen from samples where seen = $1", utc.In(time.FixedZone("", 3600)))
		wantScan(t, db, []time.Time{utc}, "select max(seen) from samples")
		wantScan(t, db, []sql.NullTime{{Time: utc, Valid: true}, {}}, "select max(seen) from samples where id <> 2 group by id order by id")
		wantScan(t, db, []int{1}, "select id from samples where seen > $1", sampleTime.Truncate(time.Second))
		wantScan(t, db, []int{2e6}, "select ratio from samples where id = 2")
		wantScan(t, db, []int{100}, "select price from samples where id = 2")
		wantScan(t, db, []bool{true}, "select count(*) > 0 from samples")
		wantScan(t, db, []string{"3"}, "select count(*) from samples")
		wantScan(t, db, []any{int64(3)}, "select count(*) from samples")
	})
}

func scanError[T any](t *testing.T, db *sql.DB, columns string) error {
	_, err := workers.ScanAll[T](t.Context(), db, "select "+columns+" from samples")
	return err
}

func TestScanNamesWhatDoesNotFit(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db *sql.DB) {
		createSamples(t, db)
		for want, err := range map[string]error{
			`account has no field for column "name"`:  scanError[account](t, db, "id, name"),
			`two columns named "id"`:                  scanError[account](t, db, "id, id"),
			`has 2 fields for column "id"`:            scanError[struct{ ID, Id int }](t, db, "id"),
			`(id, name) cannot be read into int`:      scanError[int](t, db, "id, name"),
			`column "name" into string: it is NULL`:   scanError[string](t, db, "name"),
			`9007199254740993 is out of range`:        scanError[int32](t, db, "big"),
			`column "n" into uint`:                    scanError[uint](t, db, "-1 as n"),
			`column "ratio" into int`:                 scanError[int](t, db, "ratio"),
			`column "id" into bool`:                   scanError[bool](t, db, "id"),
			`column "name" into time.Time`:            scanError[time.Time](t, db, "name"),
			`column "name" cannot be read into []int`: scanError[struct{ Name []int }](t, db, "name"),
			`mistyped`: scanError[string](t, db, `"mistyped"`),
		} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	})
}

type panickyScanner struct{}

func (*panickyScanner) Scan(any) error { panic("boom") }

func TestScanFreesItsConnectionAfterAPanic(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db *sql.DB) {
		defer func() {
			if r, n := recover(), db.Stats().InUse; r != "boom" || n != 0 {
				t.Errorf("recovered %v, with %d connections in use", r, n)
			}
		}()
		_, _ = workers.ScanOne[panickyScanner](t.Context(), db, "select 1")
	})
}
