package main

import (
	"database/sql"
	"net/http"
	"os"
	"strconv"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loadtest/peers/servers/work"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
	"github.com/oneloop-go/oneloop/workers/postgres"
	"github.com/oneloop-go/oneloop/workers/sqlite"
)

// sqliteRoutes serves SQLITE_FILE, if that is set.
func sqliteRoutes(a *app.App) error {
	file := os.Getenv("SQLITE_FILE")
	if file == "" {
		return nil
	}
	db, err := sqlite.Open(file)
	if err != nil {
		return err
	}
	a.Get("/sqlite/one", func(c *app.Ctx) error { return respond(c, workers.QueryOne[int](c, db, "select 1")) })
	a.Get("/sqlite/users/{id}", userByID(queryUser(db)))
	a.Get("/sqlite/export", func(c *app.Ctx) error {
		n, err := strconv.Atoi(c.Query("n"))
		if err != nil {
			return app.Errorf(http.StatusBadRequest, "n must be a number")
		}
		return c.Stream(streaming.JSON(streaming.Query[work.User](db, work.ExportUsers, n)))
	})
	a.Post("/sqlite/notes", func(c *app.Ctx) error {
		if _, err := workers.Exec(c, db, work.InsertNote, string(c.Body())).Await(c); err != nil {
			return err
		}
		return c.Status(http.StatusNoContent)
	})
	return nil
}

// postgresRoutes serves POSTGRES_URL, if that is set.
func postgresRoutes(a *app.App) error {
	url := os.Getenv("POSTGRES_URL")
	if url == "" {
		return nil
	}
	db, err := postgres.Open(url)
	if err != nil {
		return err
	}
	a.Get("/postgres/users/{id}", userByID(queryUser(db)))
	users := &loop.Loader[int64, work.User]{Fetch: func(t *loop.Task, ids []int64) (map[int64]work.User, error) {
		rows, err := workers.QueryAll[work.User](t, db, work.SelectUsers+" where id = any($1)", ids).Await(t)
		byID := make(map[int64]work.User, len(rows))
		for _, user := range rows {
			byID[user.ID] = user
		}
		return byID, err
	}}
	a.Get("/postgres/loader/{id}", userByID(users.Load))
	return nil
}

// A finder awaits one user. Loop only.
type finder func(c loop.Context, id int64) (work.User, error)

func queryUser(db *sql.DB) finder {
	return func(c loop.Context, id int64) (work.User, error) {
		return workers.QueryOne[work.User](c, db, work.SelectUser, id).Await(c)
	}
}

func userByID(find finder) app.Handler {
	return func(c *app.Ctx) error {
		id, err := strconv.ParseInt(c.Param("id"), 10, 64)
		if err != nil {
			return app.Errorf(http.StatusBadRequest, "the id must be a number")
		}
		user, err := find(c, id)
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, user)
	}
}
