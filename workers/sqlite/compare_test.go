package sqlite_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/sqltest"
)

var noon = time.Date(2024, 2, 29, 12, 0, 7, 0, time.UTC)

// events has noon as SQLite writes it (1), as an argument (2) and as JavaScript does (3).
func events(t *testing.T) *sql.DB {
	t.Helper()
	db := sqltest.SQLite(t)
	sqltest.Exec(t, db, `create table events (id integer primary key, at timestamp, note text); create index by_at on events (at, id);
		insert into events (id, at) values (1, datetime($1)), (2, $1), (3, strftime('%Y-%m-%dT%H:%M:%fZ', $1)), (4, null)`, noon)
	return db
}

func TestTimesMatchInAnySyntax(t *testing.T) {
	db := events(t)
	for where, args := range map[string][]any{
		"at=$1":                                 {noon},
		"at = coalesce($1, at)":                 {noon},
		"at >= ifnull(?, at) and id < ?":        {noon, 9},
		"coalesce(?, at) = at and (at) = ((?))": {noon, noon},
		"($1) <= at and id in (select (id) from events where at in ($1))": {noon},
		"at == ?":                                         {&noon},
		"id > ? and ? = events.at and id < ?":             {0, sql.NullTime{Time: noon, Valid: true}, 9},
		"id > ?2 and at = ?1 and id < ?":                  {noon, 0, 9},
		"id > :low and id > :low and at = ?":              {sql.Named("low", 0), noon},
		"at = @when":                                      {sql.Named("when", noon)},
		`"at" /* = $1 ' */ IS -- ?` + "\n$1":              {noon},
		"not at is distinct from $1":                      {noon},
		"not (at is not $1)":                              {noon},
		"not (at not in ($1))":                            {noon},
		"$1 is null or [at] = $1":                         {noon},
		"$1 = coalesce(at, '')":                           {noon},
		"'it''s = ?' <> '' and (at, 1) = (?, 1)":          {noon},
		"id in (select id from events where at = $1)":     {noon},
		"at is not null and $1 || '' like '%07+00:00'":    {noon},
		"unixepoch(at) = unixepoch($1)":                   {noon},
		"case when at = $1 then $1 end = '' || $1":        {noon},
		"id between 1 and 3 and $1 not between $2 and $2": {noon, noon.Add(1)},
	} {
		query := "select id from events where " + where + " order by id"
		want(t, db, []int{1, 2, 3}, query, args...)
	}

	prepared, err := db.Prepare("select count(*) from events where at = $1")
	if err != nil {
		t.Fatal(err)
	}
	defer prepared.Close()
	for arg, want := range map[any]int{noon: 3, "2024-02-29 12:00:07": 1} {
		var got int
		if err := prepared.QueryRow(arg).Scan(&got); got != want || err != nil {
			t.Errorf("a prepared query for %v: got %d, %v", arg, got, err)
		}
	}
}

func TestAssigningATimeIsNoComparison(t *testing.T) {
	db := events(t)
	later := noon.Add(time.Second)
	sqltest.Exec(t, db, "update events set note = at = ?, at = ? where id = 1 and at = ?", noon, later, noon)
	sqltest.Exec(t, db, "insert into events (id) values (2) on conflict do update set (at, note) = ($2, 1) where at = $1", noon, later)
	sqltest.Exec(t, db, "update events set note = id is distinct from 0, at = ? where id = 3; update events set at = ?, note = 1 where id = 4", later)
	want(t, db, []string{"2024-02-29 12:00:08+00:00 1"}, "select distinct concat(at, ' ', note) from events")
}

func TestComparingTimesUsesAnIndex(t *testing.T) {
	db := events(t)
	for _, where := range []string{"at = $1", "$1 = at", "at < $1", "$1 <= at", "at between $1 and $1", "at in ($1, $1)", "(at, id) > ($1, 2)", "(at, id) <= ($1, 2)"} {
		plan, err := workers.ScanAll[workers.Row](t.Context(), db, "explain query plan select note from events where "+where, noon)
		if text := fmt.Sprint(plan); !strings.Contains(text, "SEARCH events USING INDEX by_at") {
			t.Errorf("%s: %s, %v", where, text, err)
		}
	}
}

// A query that SQLite refuses with text for its argument is refused with a time, and the reverse.
func FuzzTimeArgumentKeepsSyntax(f *testing.F) {
	for _, seed := range []string{"1 = $1", "$1 =", "(1, 2) > ($1, )", "$1 between", "1 is distinct", "'open = $1", "$1 = a.", "((((", "1 in ($1,", "1 = coalesce($1,", "1 = ($1)(1)", ") = $1"} {
		f.Add(seed)
	}
	db := sqltest.SQLite(f)
	f.Fuzz(func(t *testing.T, expression string) {
		if strings.ContainsAny(expression, ";\x00") {
			t.Skip()
		}
		_, withText := db.Exec("explain select "+expression, "")
		if _, withTime := db.Exec("explain select "+expression, noon); (withText == nil) != (withTime == nil) {
			t.Errorf("with text: %v\nwith a time: %v", withText, withTime)
		}
	})
}
