package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/oneloop-go/oneloop/loadtest/peers/servers/work"
	"github.com/oneloop-go/oneloop/workers/sqlite"
)

const (
	sqlClients = 64
	note       = `{"text":"Leave it at the side door"}`
)

var (
	sqliteRows   = rowsByKey("/sqlite/users/", withFiles, "")
	postgresRows = rowsByKey("/postgres/users/", withPostgres, "DATABASE_URL")
	loadedRows   = rowsByKey("/postgres/loader/", withPostgres, "DATABASE_URL")
)

// rowsByKey asks for users at random from the whole table, so that requests seldom share a key.
func rowsByKey(path string, f fixture, needs string) *load {
	return &load{name: path + "{id}", prepare: prepareWrk, fixture: f, needs: needs, run: func(ctx context.Context, b *bench, p *process) (figures, error) {
		var rows []answer
		for _, id := range []int64{0, 4321, work.UserCount - 1} {
			rows = append(rows, answer{path + strconv.FormatInt(id, 10), "application/json", string(appendRow(nil, id))})
		}
		if err := checkAnswers(ctx, p.url, rows); err != nil {
			return nil, err
		}
		_, t, err := wrk{url: p.url + path, connections: sqlClients, pipeline: 1, keys: work.UserCount}.warmAndRun(ctx, b, b.halfDuration())
		return figures{requestRate: t.rate()}, err
	}}
}

var sqliteInserts = &load{name: "/sqlite/notes", prepare: prepareWrk, fixture: withFiles, run: func(ctx context.Context, b *bench, p *process) (figures, error) {
	warm, t, err := wrk{url: p.url + "/sqlite/notes", body: note, connections: sqlClients, pipeline: 1}.warmAndRun(ctx, b, b.halfDuration())
	if err != nil {
		return nil, err
	}
	// Each of wrk's two runs may leave a request unanswered on every connection.
	return figures{requestRate: t.rate()}, checkNotes(ctx, p.env["SQLITE_FILE"], int(warm.Requests+t.Requests), 2*sqlClients)
}}

// checkNotes wants a committed row for every answered request, and at most one for each of the others.
func checkNotes(ctx context.Context, file string, answered, unanswered int) error {
	db, err := sqlite.Open(file)
	if err != nil {
		return err
	}
	defer db.Close()
	var rows int
	err = db.QueryRowContext(ctx, "select count(*) from notes where body = $1", note).Scan(&rows)
	if err == nil && (rows < answered || rows > answered+unanswered) {
		err = fmt.Errorf("the table has %d rows after %d answered inserts", rows, answered)
	}
	return err
}
