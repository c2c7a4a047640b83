// Export moves a SQLite table in and out in flat memory, however large it is.
//
//	printf 'email,name,score\nada@example.com,Ada,97\n' > users.csv
//	curl -F file=@users.csv localhost:8080/users
//	curl -OJ --compressed -H 'Accept: application/x-ndjson' localhost:8080/users
//	curl localhost:8080/users/scores
package main

import (
	"context"
	"database/sql"
	"flag"
	"iter"
	"log"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/sqlite"
)

func main() {
	path := flag.String("db", "users.db", "the database's `file`")
	flag.Parse()
	if err := run(*path); err != nil {
		log.Fatal(err)
	}
}

func run(path string) error {
	config, err := app.ConfigFromEnv()
	if err != nil {
		return err
	}
	db, err := sqlite.Open(path)
	if err != nil {
		return err
	}
	defer db.Close()
	return newApp(config, db).Run(context.Background())
}

type user struct {
	Email string  `json:"email"`
	Name  string  `json:"name"`
	Score float64 `json:"score"`
}

const schema = `create table users (
	email text primary key,
	name  text not null,
	score real not null check (score between 0 and 100)
)`

type store struct{ db *sql.DB }

func newApp(config app.Config, db *sql.DB) *app.App {
	a, s := app.New(config), store{db}
	a.OnStart(func(t *loop.Task) error {
		return workers.DoIO(t, func(ctx context.Context) error { return workers.Migrate(ctx, db, schema) }).Err(t)
	})
	a.Get("/users", s.download)
	a.Get("/users/scores", s.scores)
	a.Post("/users", s.upload, app.StreamBody(app.GiB), app.MaxRequests(4)) // each has a temporary file
	return a
}

func (s store) users() streaming.Source[user] {
	return streaming.Query[user](s.db, "select email, name, score from users order by email")
}

func (s store) download(c *app.Ctx) error {
	users := s.users()
	body := streaming.Negotiate(streaming.CSV(users), streaming.JSON(users), streaming.NDJSON(users))
	return c.Stream(body.Download("users").Gzip())
}

// scores counts users by tens of points. It runs on the loop, and other requests run between batches.
func (s store) scores(c *app.Ctx) error {
	var byTens [10]int
	for batch, err := range s.users().Batches(c) {
		if err != nil {
			return err
		}
		for _, u := range batch {
			byTens[min(int(u.Score/10), 9)]++
		}
	}
	return c.JSON(200, map[string][10]int{"by_tens": byTens})
}

// upload adds all of its rows or none. They wait in a temporary file until the last has arrived,
// because a transaction that waited for a slow client would lock out every other writer.
func (s store) upload(c *app.Ctx) error {
	users, err := streaming.Spool(c, validated(streaming.Decode[user](c.Input(), streaming.DecodeOptions{})))
	if err != nil {
		return err
	}
	added, err := workers.Tx(c, s.db, func(ctx context.Context, tx *sql.Tx) (int, error) {
		return insert(ctx, tx, users)
	}).Await(c)
	if err != nil {
		return err
	}
	return c.JSON(201, map[string]int{"added": added})
}

func validated(users streaming.Source[user]) streaming.Source[user] {
	row := 0
	return streaming.Map(users, func(u user) (user, error) {
		row++
		switch {
		case u.Email == "":
			return u, app.Errorf(422, "row %d: the email is missing", row)
		case u.Score < 0 || u.Score > 100:
			return u, app.Errorf(422, "row %d: the score is %g; it must be from 0 to 100", row, u.Score)
		}
		return u, nil
	})
}

// insert runs on a worker, so it may block.
func insert(ctx context.Context, tx *sql.Tx, users iter.Seq2[user, error]) (added int, err error) {
	statement, err := tx.PrepareContext(ctx, "insert into users (email, name, score) values (?, ?, ?) on conflict do nothing")
	if err != nil {
		return 0, err
	}
	defer statement.Close()
	for u, err := range users {
		if err != nil {
			return 0, err
		}
		added++
		result, err := statement.ExecContext(ctx, u.Email, u.Name, u.Score)
		if err != nil {
			return 0, err
		}
		if n, err := result.RowsAffected(); err != nil {
			return 0, err
		} else if n == 0 {
			return 0, app.Errorf(409, "row %d: the email %.100q is taken", added, u.Email)
		}
	}
	return added, nil
}
