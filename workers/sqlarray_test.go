package workers_test

import (
	"database/sql"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

func TestTextArraysComeBackAsTheyWent(t *testing.T) {
	db, r := sqltest.Postgres(t), rand.New(rand.NewPCG(3, 4))
	pieces := []string{"", "oak", ",", `"`, `\`, "{", "}", " ", "\n", "NULL", "null", "日本", "'", "=", "[1:2]"}
	for range 200 {
		texts := make([]*string, r.IntN(5))
		for i := range texts {
			if r.IntN(8) > 0 {
				texts[i] = new(pieces[r.IntN(len(pieces))] + pieces[r.IntN(len(pieces))])
			}
		}
		wantScan(t, db, [][]*string{texts}, "select $1::text[]", texts)
	}
}

func TestArraysOfEachKind(t *testing.T) {
	type mood string
	type sample struct {
		Tags  []string
		None  []string
		Grid  [][]int32
		Flags *[]bool
		Seen  []time.Time
		Stamp []time.Time
		Blobs [][]byte
		Price []float64
		Docs  []json.RawMessage
		Moods []mood
		Sizes []sql.Null[int]
		Small []float32
	}
	db := sqltest.Postgres(t)
	db.SetMaxOpenConns(1)
	sqltest.Exec(t, db, `set time zone 'Asia/Kolkata'; create type mood as enum ('ok', 'so so'); create domain size as integer;
		create table samples (tags text[], none text[], grid integer[][], flags boolean[], seen timestamptz[], stamp timestamp[],
			blobs bytea[], price numeric[], docs jsonb[], moods mood[], sizes size[], small real[])`)
	want := sample{
		Tags: []string{"oak", "a,b"}, Grid: [][]int32{{1, 2}, {3, -4}}, Flags: &[]bool{true, false},
		Seen: []time.Time{sampleTime.UTC(), time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC)}, Stamp: []time.Time{sampleTime.UTC()},
		Blobs: [][]byte{{0, 255}}, Price: []float64{12.5}, Docs: []json.RawMessage{[]byte(`{"a": 1}`)}, Moods: []mood{"so so"},
		Sizes: []sql.Null[int]{{V: 7, Valid: true}, {}}, Small: []float32{0.1},
	}
	sqltest.Exec(t, db, "insert into samples values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)", want.Tags, want.None, want.Grid,
		want.Flags, want.Seen, []time.Time{sampleTime}, want.Blobs, want.Price, want.Docs, want.Moods, []*int{new(7), nil}, want.Small)
	wantScan(t, db, []sample{want}, "select * from samples")
	wantScan(t, db, []string{`{oak,"a,b"}`}, "select tags from samples where 'oak' = any($1)", want.Tags)
	wantScan(t, db, [][]int{{5, 6}}, "select '[0:1]={5,6}'::integer[]")
	wantScan(t, db, []any{[]any{"(1,1),(0,0)", "(3,3),(2,2)"}}, "select '{(1,1),(0,0);(3,3),(2,2)}'::box[]")

	row, err := workers.ScanOne[workers.Row](t.Context(), db, "select *, '{a}' as plain, '{}'::uuid[] as empty from samples")
	const wantJSON = `{"tags":["oak","a,b"],"none":null,"grid":[[1,2],[3,-4]],"flags":[true,false],` +
		`"seen":["2024-03-01T04:30:01.123456Z","1900-01-01T00:00:00Z"],"stamp":["2024-03-01T04:30:01.123456Z"],"blobs":["AP8="],` +
		`"price":[12.5],"docs":[{"a":1}],"moods":["so so"],"sizes":[7,null],"small":[0.1],"plain":"{a}","empty":[]}`
	if got, _ := json.Marshal(row); string(got) != wantJSON || err != nil {
		t.Errorf("got  %s, %v\nwant %s", got, err, wantJSON)
	}

	for want, err := range map[string]error{
		`"sizes" into []int: element 2: it is NULL`: scanError[[]int](t, db, "sizes"),
		`"tags" into [][]string: element 1`:         scanError[[][]string](t, db, "tags"),
		`"grid" into []string: element 1`:           scanError[[]string](t, db, "grid"),
		`no PostgreSQL array`:                       scanError[[]string](t, db, "'{a}'::text"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
