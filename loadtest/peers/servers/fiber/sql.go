package main

import (
	"bufio"
	"database/sql"
	"errors"
	"os"
	"strconv"

	"github.com/gofiber/fiber/v3"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver
	_ "modernc.org/sqlite"             // the driver

	"github.com/oneloop-go/oneloop/loadtest/peers/servers/work"
)

// The pragmas and the sizes of the pools are those of oneloop's sqlite.Open and postgres.Open.
const (
	pragmas = "?_pragma=busy_timeout(10000)&_pragma=foreign_keys(1)&_pragma=journal_mode(WAL)" +
		"&_pragma=journal_size_limit(67108864)&_pragma=synchronous(FULL)&_txlock=immediate"
	sqliteConnections   = 32
	postgresConnections = 20
)

// sqliteRoutes serves SQLITE_FILE, if that is set.
func sqliteRoutes(app *fiber.App, prepared bool) error {
	file := os.Getenv("SQLITE_FILE")
	if file == "" {
		return nil
	}
	readers, readErr := open("sqlite", file+pragmas, sqliteConnections)
	// Several writers would sleep in SQLite's busy handler, where one has a queue.
	writer, writeErr := open("sqlite", file+pragmas, 1)
	if err := errors.Join(readErr, writeErr); err != nil {
		return err
	}
	selectUser, readErr := newStatement(readers, work.SelectUser, prepared)
	insertNote, writeErr := newStatement(writer, work.InsertNote, prepared)

	app.Get("/sqlite/users/:id", userByID(selectUser))
	app.Get("/sqlite/export", func(c fiber.Ctx) error {
		n := fiber.Query[int](c, "n")
		return c.Type("json").SendStream(work.Stream(func(w *bufio.Writer) error { return work.WriteUsers(w, readers, n) }))
	})
	app.Post("/sqlite/notes", func(c fiber.Ctx) error {
		if _, err := insertNote.Exec(string(c.Body())); err != nil {
			return err
		}
		return c.SendStatus(fiber.StatusNoContent)
	})
	return errors.Join(readErr, writeErr)
}

// postgresRoutes serves POSTGRES_URL, if that is set.
func postgresRoutes(app *fiber.App, prepared bool) error {
	url := os.Getenv("POSTGRES_URL")
	if url == "" {
		return nil
	}
	db, err := open("pgx", url, postgresConnections)
	if err != nil {
		return err
	}
	selectUser, err := newStatement(db, work.SelectUser, prepared)
	app.Get("/postgres/users/:id", userByID(selectUser))
	return err
}

func open(driver, source string, connections int) (*sql.DB, error) {
	db, err := sql.Open(driver, source)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db, db.Ping()
}

// A statement is a *sql.Stmt or a plainStatement.
type statement interface {
	QueryRow(args ...any) *sql.Row
	Exec(args ...any) (sql.Result, error)
}

func newStatement(db *sql.DB, query string, prepared bool) (statement, error) {
	if prepared {
		return db.Prepare(query)
	}
	return plainStatement{db, query}, nil
}

// A plainStatement gives the driver its text on every call.
type plainStatement struct {
	db    *sql.DB
	query string
}

func (s plainStatement) QueryRow(args ...any) *sql.Row { return s.db.QueryRow(s.query, args...) }

func (s plainStatement) Exec(args ...any) (sql.Result, error) { return s.db.Exec(s.query, args...) }

func userByID(selectUser statement) fiber.Handler {
	return func(c fiber.Ctx) error {
		id, err := strconv.ParseInt(c.Params("id"), 10, 64)
		if err != nil {
			return fiber.NewError(fiber.StatusBadRequest, "the id must be a number")
		}
		var u work.User
		if err := selectUser.QueryRow(id).Scan(&u.ID, &u.Name, &u.Email, &u.Score, &u.Active); err != nil {
			return err
		}
		return c.JSON(&u)
	}
}
