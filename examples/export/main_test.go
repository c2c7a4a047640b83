package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/workers/sqlite"
)

var users = []user{{"ada@example.com", "Ada, \"the first\"", 100}, {"eve@example.com", "=1+1", 95.5}, {"zoe@example.com", "Zoë", 0}}

// start also checks, at the end, that no upload has left its temporary file.
func start(t *testing.T) *apptest.Client {
	db, err := sqlite.Open(filepath.Join(t.TempDir(), "users.db"))
	must(t, err)
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("TMP", temp)
	t.Cleanup(func() {
		must(t, db.Close())
		if left, err := os.ReadDir(temp); len(left) > 0 || err != nil {
			t.Errorf("temporary files: %v (%v)", left, err)
		}
	})
	return apptest.Start(t, newApp(app.Config{LogOutput: t.Output()}, db))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, res *apptest.Response, status int, part string) {
	t.Helper()
	if res.Status != status || !strings.Contains(res.Body, part) {
		t.Errorf("got %v, want %d and %s", res, status, part)
	}
}

func stored(client *apptest.Client) string {
	return fmt.Sprint(apptest.JSON[[]user](client.WithHeader("Accept", "application/json").Get("/users")))
}

func TestADownloadUploadsAgain(t *testing.T) {
	client := start(t)
	expect(t, client.Post("/users", users), 201, `{"added":3}`)
	for format, extension := range map[string]string{"text/csv": "csv", "application/json": "json", "application/x-ndjson": "ndjson"} {
		res := client.WithHeader("Accept", format).WithHeader("Accept-Encoding", "gzip").Get("/users")
		if got := res.Header.Get("Content-Disposition"); got != "attachment; filename=users."+extension {
			t.Errorf("%s is sent as %q", format, got)
		}
		text, err := gzip.NewReader(strings.NewReader(res.Body))
		must(t, err)
		other := start(t)
		expect(t, other.WithHeader("Content-Type", format).Post("/users", text), 201, `{"added":3}`)
		if got := stored(other); got != fmt.Sprint(users) {
			t.Errorf("%s came back as %s", format, got)
		}
	}
}

// manyRows returns enough NDJSON to fill several batches.
func manyRows() string {
	var text strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&text, `{"email":"user%d@example.com","score":%d}`+"\n", i, i%50)
	}
	return text.String()
}

func TestABadUploadAddsNothing(t *testing.T) {
	client := start(t).WithHeader("Content-Type", "application/x-ndjson")
	for last, status := range map[string]int{
		`{"email":"user7@example.com"}`:         409,
		`{"name":"nobody"}`:                     422,
		`{"email":"x@example.com","score":101}`: 422,
		`{"email":"cut`:                         400,
	} {
		expect(t, client.Post("/users", manyRows()+last), status, "row 3001")
		if got := stored(client); got != "[]" {
			t.Fatalf("after %s the table holds %.80s", last, got)
		}
	}
}

func TestASlowUploadLocksNobodyOut(t *testing.T) {
	client := start(t)
	body, send := io.Pipe()
	slow := make(chan *apptest.Response)
	go func() {
		slow <- client.WithHeader("Content-Type", "application/x-ndjson").Do(http.MethodPost, "/users", body)
	}()
	_, err := io.WriteString(send, manyRows()) // returns once the server has read most of it
	must(t, err)

	expect(t, client.Post("/users", users), 201, `{"added":3}`)
	expect(t, client.Get("/users/scores"), 200, `{"by_tens":[1,0,0,0,0,0,0,0,0,2]}`)

	must(t, send.Close())
	expect(t, <-slow, 201, `{"added":3000}`)
	expect(t, client.Get("/users/scores"), 200, `{"by_tens":[601,600,600,600,600,0,0,0,0,2]}`)
}
