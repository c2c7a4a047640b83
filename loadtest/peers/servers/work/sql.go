package work

import (
	"bufio"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
)

// Tables makes the tables that the statements below use, with [UserCount] users.
//
//go:embed tables.sql
var Tables string

// UserCount is how many users [Tables] makes. Their ids start at zero.
const UserCount = 100_000

// The statements of the SQL routes.
const (
	SelectUsers = "select id, name, email, score, active from users"
	SelectUser  = SelectUsers + " where id = $1"
	ExportUsers = SelectUsers + " order by id limit $1"
	InsertNote  = "insert into notes (body) values ($1)"
)

// WriteUsers writes the first n users of db as a JSON array, a row at a time.
func WriteUsers(w *bufio.Writer, db *sql.DB, n int) error {
	rows, err := db.Query(ExportUsers, n)
	if err != nil {
		return err
	}
	defer rows.Close()
	_ = w.WriteByte('[') // A bufio.Writer repeats its error.
	var u User
	for separator := ""; rows.Next(); separator = "," {
		if err := rows.Scan(&u.ID, &u.Name, &u.Email, &u.Score, &u.Active); err != nil {
			return err
		}
		text, err := json.Marshal(&u)
		if err != nil {
			return err
		}
		_, _ = w.WriteString(separator)
		if _, err := w.Write(text); err != nil {
			return err
		}
	}
	return errors.Join(rows.Err(), w.WriteByte(']'))
}
