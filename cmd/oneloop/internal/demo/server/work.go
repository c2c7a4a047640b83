package server

import (
	"bufio"
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/subtle"
	"database/sql"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"golang.org/x/crypto/argon2"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/internal/jsonx"
	"github.com/oneloop-go/oneloop/workers"
)

// The functions in this file are ordinary Go. Each blocks whoever calls it, which is
// harmless on a worker and freezes the server on the loop.

func countLines(path string) (lines int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	scanner := bufio.NewScanner(file)
	for scanner.Scan() {
		lines++
	}
	return lines, scanner.Err()
}

func hashPassword(password, salt string) (string, error) {
	key, err := pbkdf2.Key(sha256.New, password, []byte(salt), 600_000, 32)
	return hex.EncodeToString(key), err
}

// storedHash is the Argon2id hash of "password", at the cost that workers.HashPassword uses.
const (
	storedSalt = "b25lbG9vcCBkZW1vIHNhbHQ"
	storedKey  = "YyDtwdgom++hqaC5oAWzO3Jm7+FXiysimlFIMj6gFGE"
	storedHash = "$argon2id$v=19$m=19456,t=2,p=1$" + storedSalt + "$" + storedKey
)

// verifyPassword does the work of workers.VerifyPassword for storedHash, since that cannot be made to block.
func verifyPassword(password string) (bool, error) {
	salt, err := base64.RawStdEncoding.DecodeString(storedSalt)
	key := base64.RawStdEncoding.EncodeToString(argon2.IDKey([]byte(password), salt, 2, 19456, 1, 32))
	return subtle.ConstantTimeCompare([]byte(key), []byte(storedKey)) == 1, err
}

// countItems calls the parser behind app.Bind directly, since Bind cannot be made to block.
func countItems(body []byte) (int, error) {
	var value any
	err := jsonx.Unmarshal(body, &value)
	if fault, ok := errors.AsType[*workers.JSONError](err); ok {
		return 0, app.Errorf(http.StatusBadRequest, "%v", fault)
	} else if err != nil {
		return 0, err
	}
	switch value := value.(type) {
	case []any:
		return len(value), nil
	case map[string]any:
		return len(value), nil
	}
	return 0, app.Errorf(http.StatusBadRequest, "the body must be a JSON array or object")
}

func loadUsers(ctx context.Context, db *sql.DB, n int64) ([]user, error) {
	rows, err := db.QueryContext(ctx, selectUsers, n)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	users := make([]user, 0, n)
	var u user
	for rows.Next() {
		if err := rows.Scan(&u.ID, &u.Name, &u.Email, &u.Score, &u.Active); err != nil {
			return nil, err
		}
		users = append(users, u)
	}
	return users, rows.Err()
}

func fetch(ctx context.Context, client *http.Client, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the upstream answered %s", response.Status)
	}
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
