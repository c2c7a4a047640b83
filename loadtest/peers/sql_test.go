package main

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"
)

func TestPostgresIsSkippedWithoutAURL(t *testing.T) {
	t.Setenv("DATABASE_URL", "")
	b := &bench{settings: parse(t, "-measures sql -servers fiber")}
	b.plan()
	want := []trial{{"fiber", sqliteInserts}, {preparedFiber, sqliteInserts}, {"fiber", sqliteRows}, {preparedFiber, sqliteRows}}
	if !slices.Equal(b.planned, want) {
		t.Errorf("planned %v, want %v", b.planned, want)
	}
	if want := []string{"/postgres/users/{id} was skipped: set DATABASE_URL to run it"}; !slices.Equal(b.notices, want) {
		t.Errorf("got the notices %q, want %q", b.notices, want)
	}
}

func TestInSchema(t *testing.T) {
	for source, want := range map[string]string{
		"postgres://me@db/app?search_path=public&sslmode=disable": "postgres://me@db/app?search_path=s&sslmode=disable",
		"host=db user=me": "host=db user=me search_path=s",
	} {
		if got := inSchema(source, "s"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLostInsertsAreRefusedAndFilesRemoved(t *testing.T) {
	var dir string
	err := withFiles(t.Context(), nil, func(env variables) error {
		dir = filepath.Dir(env["SQLITE_FILE"])
		return checkNotes(t.Context(), env["SQLITE_FILE"], 1, sqlClients)
	})
	wantError(t, err, "0 rows after 1 answered inserts")
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s is still there: %v", dir, err)
	}
}

func TestWrkAsksForEveryKey(t *testing.T) {
	if _, err := exec.LookPath("wrk"); err != nil {
		t.Skip(err)
	}
	var mu sync.Mutex
	asked := map[string]bool{}
	srv := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		asked[r.URL.Path] = true
	}))
	b := &bench{dir: t.TempDir(), versions: map[string]string{}}
	err := prepareWrk(t.Context(), b)
	if err == nil {
		_, err = generate(wrk{url: srv.URL + "/users/", connections: 1, pipeline: 1, keys: 2}.command(t.Context(), b, time.Second))
	}
	srv.Close()
	if err != nil || len(asked) != 2 || !asked["/users/0"] || !asked["/users/1"] {
		t.Errorf("asked for %v: %v", asked, err)
	}
}
