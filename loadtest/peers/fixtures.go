package main

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/oneloop-go/oneloop/loadtest/peers/servers/work"
	"github.com/oneloop-go/oneloop/workers/postgres"
	"github.com/oneloop-go/oneloop/workers/sqlite"
)

const smallFile = "the contents of a small file"

// A fixture makes what a server needs for one trial, calls use, and removes it again.
type fixture func(ctx context.Context, b *bench, use func(variables) error) error

// variables tell a server where its fixture is, through its environment.
type variables map[string]string

// withFiles makes a SQLite database and a small file. They go in the user's cache folder,
// because the temporary folder may be in memory, where a commit costs nothing.
func withFiles(ctx context.Context, _ *bench, use func(variables) error) error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(cache, "oneloop-peers")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	env := variables{"SQLITE_FILE": filepath.Join(dir, "peers.db"), "SMALL_FILE": filepath.Join(dir, "small.txt")}
	db, err := sqlite.Open(env["SQLITE_FILE"])
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, work.Tables)
	if err := errors.Join(err, db.Close(), os.WriteFile(env["SMALL_FILE"], []byte(smallFile), 0o600)); err != nil {
		return err
	}
	return use(env)
}

// withPostgres makes the tables in a new schema of DATABASE_URL.
func withPostgres(ctx context.Context, _ *bench, use func(variables) error) (err error) {
	schema := "oneloop_peers_" + strings.ToLower(rand.Text())
	source := inSchema(os.Getenv("DATABASE_URL"), schema)
	db, err := postgres.Open(source)
	if err != nil {
		return err
	}
	defer db.Close()
	defer func() {
		_, dropErr := db.ExecContext(context.WithoutCancel(ctx), "drop schema if exists "+schema+" cascade")
		err = errors.Join(err, dropErr)
	}()
	if _, err := db.ExecContext(ctx, "create schema "+schema+";\n"+work.Tables); err != nil {
		return err
	}
	return use(variables{"POSTGRES_URL": source})
}

// inSchema sets the search path of a URL, or of libpq's keywords and values.
func inSchema(source, schema string) string {
	u, err := url.Parse(source)
	if err != nil || u.Scheme == "" {
		return source + " search_path=" + schema
	}
	query := u.Query()
	query.Set("search_path", schema)
	u.RawQuery = query.Encode()
	return u.String()
}

// withUpstream runs tools/upstream.
func withUpstream(ctx context.Context, b *bench, use func(variables) error) error {
	return serve(ctx, []string{b.tools["upstream"]}, func(p *process) error { return use(variables{"UPSTREAM_URL": p.url}) })
}

func withFilesAndUpstream(ctx context.Context, b *bench, use func(variables) error) error {
	return withFiles(ctx, b, func(env variables) error {
		return withUpstream(ctx, b, func(more variables) error {
			maps.Copy(env, more)
			return use(env)
		})
	})
}
