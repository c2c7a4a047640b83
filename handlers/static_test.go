package handlers_test

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func siteFiles() fstest.MapFS {
	var big []byte
	for i := range 40_000 {
		big = fmt.Appendf(big, "%07d\n", i)
	}
	return fstest.MapFS{
		"index.html": {Data: []byte("home")}, "docs/index.html": {Data: []byte("docs")}, "bare/a b é.css": {Data: []byte("0123456789")},
		"big.js": {Data: big}, "empty": {}, ".env": {Data: []byte("secret")}, ".git/config": {Data: []byte("secret")},
	}
}

func TestStatic(t *testing.T) {
	files, dir := siteFiles(), t.TempDir()
	must(t, os.CopyFS(dir, files))
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	must(t, w.AddFS(files))
	must(t, w.Close())
	unseekable, err := zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len()))
	must(t, err)

	a := quietApp()
	a.UseOffLoop(handlers.Compress())
	must(t, handlers.StaticDir(a, "/disk/", dir))
	handlers.Static(a.Group("/in"), "/memory", files)
	handlers.Static(a, "/zip", unseekable)
	client := apptest.Start(t, a)
	big := string(files["big.js"].Data)

	for _, at := range []string{"/disk", "/in/memory", "/zip"} {
		body := func(res *apptest.Response, text string) *apptest.Response {
			t.Helper()
			if res.Body != text {
				t.Errorf("%s: got %v, want %.40q", at, res, text)
			}
			return res
		}
		css := at + "/bare/a%20b%20%C3%A9.css"
		want(t, body(client.Get(at+"/"), "home"), 200, "Content-Type", "text/html; charset=utf-8", "Cache-Control", "no-cache")
		want(t, body(client.Get(at+"/docs/"), "docs"), 200)
		want(t, body(client.Get(at+"/empty"), ""), 200, "Content-Type", "application/octet-stream")
		want(t, body(client.Get(at+"/big.js"), big), 200, "Content-Length", "320000", "Accept-Ranges", "bytes")
		want(t, client.Do("HEAD", at+"/big.js", nil), 200, "Content-Length", "320000")
		want(t, client.Do("HEAD", css, nil), 200, "Content-Length", "10", "Content-Type", "text/css; charset=utf-8")
		want(t, client.Get(at+"/docs?x=1"), 301, "Location", "./docs/?x=1")
		want(t, client.Get(at), 301, "Location", "./"+filepath.Base(at)+"/")
		want(t, client.Do("DELETE", css, nil), 405)
		for _, path := range []string{"/bare", "/bare/", "/none", "/empty/", "/empty/x", "/.env", "/%2Eenv", "/.git/config", "/docs%2findex.html",
			"/docs%5Cindex.html", "//index.html", "/" + strings.Repeat("x", 300)} {
			want(t, client.Get(at+path), 404, "Content-Type", "application/problem+json")
		}

		tag := client.Get(css).Header.Get("ETag")
		ranged := func(spec string) *apptest.Client { return client.WithHeader("Range", spec) }
		want(t, client.WithHeader("If-None-Match", tag).Get(css), 304, "ETag", tag)
		want(t, client.WithHeader("If-Match", `"old"`).Get(css), 412)
		want(t, body(ranged("bytes=2-4").WithHeader("If-Range", tag).Get(css), "234"), 206, "Content-Range", "bytes 2-4/10")
		want(t, body(ranged("bytes=-3").Get(css), "789"), 206)
		want(t, body(ranged("bytes=8-").WithHeader("Accept-Encoding", "gzip").Get(at+"/big.js"), big[8:]), 206, "Content-Range", "bytes 8-319999/320000")
		for _, whole := range []*apptest.Client{ranged("bytes=2-4").WithHeader("If-Range", `"old"`), ranged("bytes=0-1,4-5"), ranged("rows=1-2")} {
			want(t, body(whole.Get(css), "0123456789"), 200, "Content-Range", "")
		}
		for _, spec := range []string{"bytes=10-", "bytes=-0", "bytes=4-2", "bytes=x"} {
			want(t, ranged(spec).Get(css), 416, "Content-Range", "bytes */10", "Content-Type", "application/problem+json")
		}

		browser := client.WithHeader("Accept-Encoding", "gzip")
		zipped := browser.Get(at + "/big.js")
		if want(t, zipped, 200, "Accept-Ranges", ""); gunzip(t, zipped.Body) != big {
			t.Errorf("%s: compression changed the file", at)
		}
		weak := zipped.Header.Get("ETag")
		want(t, browser.WithHeader("If-None-Match", weak).Get(at+"/big.js"), 304, "ETag", weak)
	}

	home := client.Get("/disk/")
	want(t, client.WithHeader("If-Modified-Since", home.Header.Get("Last-Modified")).Get("/disk/"), 304)
	must(t, os.WriteFile(filepath.Join(dir, "index.html"), []byte("edited"), 0o600))
	want(t, client.WithHeader("If-None-Match", home.Header.Get("ETag")).Get("/disk/"), 200, "Content-Length", "6")
}

func skipWithoutSymlinks(t *testing.T) {
	t.Helper()
	link := filepath.Join(os.TempDir(), "oneloop-link-"+rand.Text()) // not t.TempDir, which wine cannot remove
	err := os.Symlink("target", link)
	if err == nil {
		err = os.Remove(link) // wine reports success and makes nothing
	}
	if err != nil {
		t.Skip("cannot make a symbolic link:", err)
	}
}

func TestStaticFollowsOnlyLinksToWhatItWouldServe(t *testing.T) {
	skipWithoutSymlinks(t)
	outside := t.TempDir()
	dir := filepath.Join(outside, "public")
	must(t, os.CopyFS(dir, siteFiles()))
	must(t, os.WriteFile(filepath.Join(outside, "secret"), []byte("secret"), 0o600))
	for link, target := range map[string]string{
		"latest": "./docs/", "docs/home": "../index.html", "up": "..", "out": "../secret", "abs": filepath.Join(outside, "secret"),
		"env": ".env", "env2": "env", "git": ".git", "docs/env": "../.env", "circle": "circle", "bare/index.html": "../.env",
	} {
		must(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	a := quietApp()
	must(t, handlers.StaticDir(a, "/", dir))
	handlers.Static(a, "/fs", os.DirFS(dir))
	client := apptest.Start(t, a)
	for _, at := range []string{"/", "/fs/"} {
		want(t, client.Get(at+"latest/"), 200)
		want(t, client.Get(at+"latest/home"), 200)
		for _, path := range strings.Fields("up/secret out abs env env2 git/config latest/env circle bare/") {
			want(t, client.Get(at+path), 404)
		}
		for _, path := range strings.Fields("../secret %2e%2e/secret ..%2Fsecret ..%5Csecret") {
			want(t, client.Get(at+path), 400)
		}
	}
	for _, bad := range []string{"", filepath.Join(dir, "none"), filepath.Join(dir, "empty")} {
		if handlers.StaticDir(quietApp(), "/", bad) == nil {
			t.Errorf("%q was taken for a folder", bad)
		}
	}
}

// countingFS counts open files, and the bytes read from them.
type countingFS struct {
	fstest.MapFS
	open, read atomic.Int64
}

type countedFile struct {
	fs.File
	in *countingFS
}

func (c *countingFS) Open(name string) (fs.File, error) {
	f, err := c.MapFS.Open(name)
	c.open.Add(1)
	return countedFile{f, c}, err
}

func (f countedFile) Read(p []byte) (int, error) {
	n, err := f.File.Read(p)
	f.in.read.Add(int64(n))
	return n, err
}

func (f countedFile) Close() error { f.in.open.Add(-1); return f.File.Close() }

func TestStaticStreamsDuringAFreezeAndClosesItsFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files := &countingFS{MapFS: fstest.MapFS{"big": {Data: make([]byte, 4<<20), ModTime: time.Now()}}}
		a := app.New(app.Config{LogLevel: "off", MaxStreams: 1})
		a.Get("/freeze", freeze)
		handlers.Static(a, "/", files)
		client := apptest.Start(t, a)
		frozen := begin(client, "/freeze")

		res := open(t.Context(), t, client, "/big")
		_, err := io.CopyN(io.Discard, res.Body, 1000)
		must(t, err)
		time.Sleep(time.Second)
		if n := files.read.Load(); n > 1<<20 || len(frozen) > 0 {
			t.Errorf("%d bytes were read ahead, and %d freezes have ended", n, len(frozen))
		}
		want(t, client.WithHeader("Range", "bytes=1-").Get("/big"), 503, "Content-Range", "")
		res.Body.Close()
		<-frozen
		want(t, client.Do("HEAD", "/big", nil), 200)
		if must(t, client.Shutdown()); files.open.Load() != 0 {
			t.Errorf("%d files are open", files.open.Load())
		}
	})
}
