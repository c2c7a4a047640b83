package handlers_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
)

var buildDates = []time.Time{
	time.Unix(1, 0), time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2024, 5, 6, 7, 8, 9, 0, time.UTC),
}

func serveDir(t *testing.T, dir string) *apptest.Client {
	a := quietApp()
	must(t, handlers.StaticDir(a, "/", dir))
	return apptest.Start(t, a)
}

func serveFS(t *testing.T, files fs.FS) *apptest.Client {
	a := quietApp()
	handlers.Static(a, "/", files)
	return apptest.Start(t, a)
}

// writeDated writes a file that starts with text, in place.
func writeDated(t *testing.T, path, text string, size int64, date time.Time) {
	must(t, os.WriteFile(path, []byte(text), 0o600))
	must(t, os.Truncate(path, size))
	must(t, os.Chtimes(path, date, date))
}

// wantNew checks that nothing that came with an old response passes for the present file.
func wantNew(t *testing.T, client *apptest.Client, old *apptest.Response) {
	t.Helper()
	head := func(c *apptest.Client) *apptest.Response { return c.Do("HEAD", "/", nil) }
	resume := client.WithHeader("Range", "bytes=1-")
	tag := old.Header.Get("ETag")
	want(t, head(client.WithHeader("If-None-Match", tag)), 200)
	want(t, head(client.WithHeader("If-Match", tag)), 412)
	want(t, head(resume.WithHeader("If-Range", tag)), 200)
	if date := old.Header.Get("Last-Modified"); date != "" {
		want(t, head(client.WithHeader("If-Modified-Since", date)), 200)
		want(t, head(resume.WithHeader("If-Range", date)), 200)
		if res := head(resume.WithHeader("If-Unmodified-Since", date)); res.Status == 206 {
			t.Error("If-Unmodified-Since let a download resume")
		}
	}
	want(t, head(client.WithHeader("If-None-Match", head(client).Header.Get("ETag"))), 304)
}

func TestStaticNoticesNewContentOfTheSameSizeAndDate(t *testing.T) {
	for _, date := range buildDates {
		for _, size := range []int64{10, 100_000, 17 << 20} {
			t.Run(fmt.Sprint(date.Year(), "/", size), func(t *testing.T) {
				dir := t.TempDir()
				index, next := filepath.Join(dir, "index.html"), filepath.Join(dir, "next")
				writeDated(t, index, "one", size, date)
				writeDated(t, next, "two", size, date)
				client := serveDir(t, dir)
				first := client.Do("HEAD", "/", nil)
				want(t, serveDir(t, dir).WithHeader("If-None-Match", first.Header.Get("ETag")).Get("/"), 304)

				must(t, os.Rename(next, index))
				wantNew(t, client, first)
				second := client.Do("HEAD", "/", nil)
				writeDated(t, index, "six", size, date)
				wantNew(t, client, second)
				want(t, serveDir(t, dir).WithHeader("If-None-Match", second.Header.Get("ETag")).Do("HEAD", "/", nil), 200)
				want(t, client.WithHeader("If-Modified-Since", date.UTC().Format(http.TimeFormat)).Do("HEAD", "/", nil), 200)
			})
		}
	}
}

func TestStaticTagsFollowContentThatIsNotOnDisk(t *testing.T) {
	for _, date := range []time.Time{{}, buildDates[1]} {
		release := func(text string) *apptest.Client {
			return serveFS(t, fstest.MapFS{"index.html": {Data: []byte(text), ModTime: date}})
		}
		old := release("one").Get("/")
		wantNew(t, release("two"), old)
		want(t, release("one").WithHeader("If-None-Match", old.Header.Get("ETag")).Get("/"), 304, "Last-Modified", "")
	}
}

func TestStaticNoticesARollback(t *testing.T) {
	release := func(text string, date time.Time) *apptest.Client {
		return serveFS(t, fstest.MapFS{"index.html": {Data: []byte(text), ModTime: date}})
	}
	newer := release("two", buildDates[2].Add(time.Hour)).Get("/")
	want(t, newer, 200, "Last-Modified", "Mon, 06 May 2024 08:08:09 GMT")
	wantNew(t, release("one", buildDates[2]), newer)
}

func TestStaticReadsLittleToMakeTags(t *testing.T) {
	for size, most := range map[int]int64{1 << 20: 1 << 20, 17 << 20: 0} {
		files := &countingFS{MapFS: fstest.MapFS{"index.html": {Data: make([]byte, size), ModTime: buildDates[1]}}}
		client := serveFS(t, files).WithHeader("If-None-Match", "*")
		var crowd sync.WaitGroup
		for range 8 {
			crowd.Go(func() { want(t, client.Get("/"), 304) })
		}
		if crowd.Wait(); files.read.Load() != most {
			t.Errorf("%d bytes of %d were read, want %d", files.read.Load(), size, most)
		}
	}
}

// publish updates a volume as Kubernetes does.
func publish(t *testing.T, dir string, version int) {
	folder := func(version int) string { return fmt.Sprintf("..2026_01_31_12_00_00.%d", version) }
	text := &fstest.MapFile{Data: fmt.Append(nil, "version ", version)}
	must(t, os.CopyFS(filepath.Join(dir, folder(version)), fstest.MapFS{"index.html": text, "css/a.css": text, ".env": text, "css/.env": text}))
	must(t, os.Symlink(folder(version), filepath.Join(dir, "..data_tmp")))
	must(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
	must(t, os.RemoveAll(filepath.Join(dir, folder(version-1))))
}

// interruptedFS calls a function before it opens a file.
type interruptedFS struct {
	fs.ReadLinkFS
	before func()
}

func (f interruptedFS) Open(name string) (fs.File, error) {
	f.before()
	return f.ReadLinkFS.Open(name)
}

func TestStaticServesAKubernetesVolume(t *testing.T) {
	skipWithoutSymlinks(t)
	outside := t.TempDir()
	dir := filepath.Join(outside, "volume")
	secret := &fstest.MapFile{Data: []byte("secret")}
	must(t, os.CopyFS(outside, fstest.MapFS{
		"secret": secret, "volume/..private/secret": secret, "volume/.git/secret": secret,
		"volume/a/..data": secret, "volume/b/x": secret, "volume/c/x": secret,
	}))
	publish(t, dir, 1)
	for link, target := range map[string]string{
		"index.html": "..data/index.html", "css": "..data/css", ".env": "..data/.env", "env": "..data/.env",
		"out": "..data/../../secret", "private": "..private/secret", "a/file": "..data",
		"b/..data": "../.git", "b/file": "..data/secret", "c/..data": "../..", "c/file": "..data/secret",
	} {
		must(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	wantVersion := func(res *apptest.Response, version int) {
		t.Helper()
		if res.Body != fmt.Sprint("version ", version) {
			t.Errorf("got %v, want version %d", res, version)
		}
	}
	for _, client := range []*apptest.Client{serveDir(t, dir), serveFS(t, os.DirFS(dir))} {
		wantVersion(client.Get("/"), 1)
		wantVersion(client.Get("/css/a.css"), 1)
		for path := range strings.FieldsSeq("..data/index.html ..data/ ..2026_01_31_12_00_00.1/index.html .env env css/.env css/none css out private a/file b/file c/file") {
			want(t, client.Get("/"+path), 404)
		}
	}
	updated := interruptedFS{os.DirFS(dir).(fs.ReadLinkFS), sync.OnceFunc(func() { publish(t, dir, 2) })}
	wantVersion(serveFS(t, updated).Get("/"), 2)
}
