package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"iter"
	"strconv"

	"github.com/oneloop-go/oneloop/api"
	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/streaming"
)

// maxImport bounds how long an import's transaction lasts.
const maxImport = 50_000

type ImportedLink struct {
	NewLink
	Clicks int64 `json:"clicks,omitempty" validate:"min=0,max=1000000000000000"`
}

type Imported struct {
	Links int64 `json:"links"`
}

func (s *server) export(c *app.Ctx, _ api.None) (streaming.Source[Link], error) {
	return streaming.Query[Link](s.db, selectLinks+"where owner = $1 order by code", me(c)), nil
}

// importLinks adds all of its rows or none. Its transaction starts only when the last has arrived.
func (s *server) importLinks(c *app.Ctx, _ api.None, upload streaming.Source[ImportedLink]) (Imported, error) {
	var out Imported
	rows, err := streaming.Spool(c, streaming.Map(upload, func(row ImportedLink) (ImportedLink, error) {
		if out.Links++; out.Links > maxImport {
			return row, app.Errorf(413, "an import takes up to %d links; split the file", maxImport)
		}
		row.Code = row.codeOrRandom()
		return row, nil
	}))
	if err != nil {
		return Imported{}, err
	}
	err = s.write(c, func(ctx context.Context, tx *sql.Tx) ([]change, error) {
		return []change{{me(c), "imported", Event{Count: out.Links}}}, insertAll(ctx, tx, me(c), rows)
	})
	return out, err
}

// insertAll runs off the loop.
func insertAll(ctx context.Context, tx *sql.Tx, owner string, rows iter.Seq2[ImportedLink, error]) error {
	insert, err := tx.PrepareContext(ctx, "insert into links values ($1, $2, $3, $4, $5) on conflict do nothing")
	if err != nil {
		return err
	}
	defer insert.Close()
	n, prefix := 0, rand.Text() // ids that are neighbours go into their index faster
	for row, err := range rows {
		if err != nil {
			return err
		}
		n++
		result, err := insert.ExecContext(ctx, prefix+strconv.Itoa(n), owner, row.Code, row.URL, row.Clicks)
		if deadlocked(err) {
			return app.Errorf(409, "row %d: the code %q is being taken by another import", n, row.Code)
		}
		if err != nil {
			return err
		}
		if added, err := result.RowsAffected(); added == 0 {
			return cmp.Or(err, app.Errorf(409, "row %d: the code %q is taken", n, row.Code))
		}
	}
	return nil
}

// deadlocked reports whether PostgreSQL has ended one of two imports that each waited for a code of the other's.
func deadlocked(err error) bool {
	var failure interface{ SQLState() string }
	return errors.As(err, &failure) && failure.SQLState() == "40P01"
}
