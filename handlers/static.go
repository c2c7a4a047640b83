package handlers

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
)

// Static adds off-loop routes that serve files under a path prefix, with ranges and conditional
// requests. A folder is answered by its index.html, and never listed. Names that start with a dot
// are not served, nor is a symbolic link that leads to one or out of files. For a folder on disk,
// use [StaticDir]. A file that has no modification time and is not on disk, as in an embed.FS, is
// taken never to change.
//
// Middleware from Use does not apply. Pass a guard as app.OffLoop(guard).
func Static(r Router, prefix string, files fs.FS, opts ...app.RouteOption) {
	require(files != nil, "Static: the files for %q are nil", prefix)
	s := new(site)
	addSite(r, prefix, opts, func(c *app.Ctx) error { return s.serve(c, files) })
}

// StaticDir is [Static] for a folder, which it opens with [os.OpenRoot]. It does so for each
// request, so a deployment may replace the folder. It fails if there is no such folder now.
func StaticDir(r Router, prefix, dir string, opts ...app.RouteOption) error {
	root, err := os.OpenRoot(dir) // refuses "", which Abs would take for the working folder
	if err == nil {
		root.Close()
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return fmt.Errorf("handlers: the folder for %q: %w", prefix, err)
	}
	s := new(site)
	addSite(r, prefix, opts, func(c *app.Ctx) error {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return err
		}
		defer root.Close() // a file that is being streamed stays open
		return s.serve(c, root.FS())
	})
	return nil
}

func addSite(r Router, prefix string, opts []app.RouteOption, serve app.Handler) {
	opts = append([]app.RouteOption{app.OffLoop()}, opts...)
	prefix = strings.TrimRight(prefix, "/")
	r.Handle(http.MethodGet, prefix+"/{"+restParam+"...}", serve, opts...)
	if prefix != "" {
		r.Handle(http.MethodGet, prefix, addSlash, opts...)
	}
}

// addSlash redirects to a folder's own path, on which the relative links of its index depend. The
// redirect is relative too, so it works behind a proxy and cannot lead to another host.
func addSlash(c *app.Ctx) error {
	location := "./" + path.Base(c.Path()) + "/"
	if query := c.RawQuery(); query != "" {
		location += "?" + query
	}
	return c.Redirect(http.StatusMovedPermanently, location)
}

type site struct {
	tags sync.Map // the hashedFile of each fileVersion that has no modification time
}

type hashedFile struct {
	tag  string
	info fs.FileInfo
}

// describes reports whether a file of the same name and size is still the one that was hashed. A
// deployment may replace one on disk, even under the same inode, so a small one is hashed again.
func (h hashedFile) describes(info fs.FileInfo) bool {
	onDisk := os.SameFile(info, info)
	return !onDisk || info.Size() > largestBuffered && os.SameFile(h.info, info)
}

type fileVersion struct {
	name string
	size int64
}

func (s *site) serve(c *app.Ctx, files fs.FS) error {
	asked := c.Param(restParam)
	if strings.Contains(strings.ToUpper(c.Path()), "%2F") {
		return errNoFile // a proxy's rules would see one segment where the disk sees two
	}
	if asked == "" || strings.HasSuffix(asked, "/") {
		asked += indexFile
	}
	name, info, err := locate(files, asked)
	if err == nil && info.IsDir() && path.Base(asked) != indexFile {
		if _, _, err = locate(files, asked+"/"+indexFile); err == nil {
			return addSlash(c)
		}
	}
	if err != nil {
		return fileError(err)
	}
	if !info.Mode().IsRegular() { // opening a pipe or a device can block for ever
		return errNoFile
	}
	opened, err := files.Open(name)
	if err != nil {
		return fileError(err)
	}
	file := &staticFile{File: opened, contentType: cmp.Or(mime.TypeByExtension(path.Ext(asked)), "application/octet-stream")}
	defer file.closeUnlessTaken()
	if err := s.describe(file, files, name); err != nil {
		return err
	}
	return file.send(c)
}

// describe asks the open file, since its name may by now belong to another.
func (s *site) describe(f *staticFile, files fs.FS, name string) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if f.size = info.Size(); info.ModTime().Unix() > 1 { // reproducible builds date every file 0 or 1
		f.modified = info.ModTime()
		f.tag = fmt.Sprintf(`"%x-%x"`, f.modified.UnixNano(), f.size)
		return nil
	}
	version := fileVersion{name, f.size}
	if known, ok := s.tags.Load(version); ok && known.(hashedFile).describes(info) {
		f.tag = known.(hashedFile).tag
		return nil
	}
	if f.tag, err = fileTag(files, name); err != nil {
		return err
	}
	s.tags.Store(version, hashedFile{f.tag, info})
	return nil
}

func fileTag(files fs.FS, name string) (string, error) {
	file, err := files.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return digestTag(sum.Sum(nil)), err
}

type staticFile struct {
	fs.File
	contentType, tag string
	size             int64
	modified         time.Time
	taken            atomic.Bool // by whoever will close it
}

func (f *staticFile) closeUnlessTaken() {
	if !f.taken.Swap(true) {
		f.Close()
	}
}

func (f *staticFile) send(c *app.Ctx) error {
	part := f.selectPart(c)
	c.SetHeader("Content-Range", part.header.Get("Content-Range"))
	switch part.status {
	case http.StatusPreconditionFailed:
		return app.Errorf(part.status, "the file is not the version that the request asks for")
	case http.StatusRequestedRangeNotSatisfiable:
		return app.Errorf(part.status, "the Range is malformed, or outside the file's %d bytes", f.size)
	case http.StatusNotModified:
		c.SetStatus(part.status)
	default:
		if err := f.sendPart(c, part); err != nil {
			c.SetHeader("Content-Range", "")
			return err
		}
		c.SetHeader("Accept-Ranges", "bytes")
	}
	c.SetHeader("ETag", f.tag)
	c.SetHeader("Last-Modified", part.header.Get("Last-Modified"))
	offerHeader(c, "Cache-Control", "no-cache") // or browsers would guess, and run old scripts
	offerHeader(c, "X-Content-Type-Options", "nosniff")
	return nil
}

func (f *staticFile) sendPart(c *app.Ctx, part *filePart) (err error) {
	if seeker, ok := f.File.(io.Seeker); ok {
		_, err = seeker.Seek(part.start, io.SeekStart)
	} else {
		_, err = io.CopyN(io.Discard, f, part.start)
	}
	if err != nil {
		return err
	}
	if part.length <= largestBuffered {
		data := make([]byte, part.length)
		if _, err := io.ReadFull(f, data); err != nil {
			return fmt.Errorf("handlers: reading a static file: %w", err)
		}
		return c.Bytes(part.status, f.contentType, data)
	}
	err = c.Stream(streaming.Raw(streaming.NewInput(func(loop.Context) (streaming.Content, error) {
		if f.taken.Swap(true) {
			return streaming.Content{}, fs.ErrClosed
		}
		return streaming.Content{ReadCloser: readCloser{io.LimitReader(f, part.length), f.Close}, Type: f.contentType, Size: part.length}, nil
	})))
	c.SetStatus(part.status)
	return err
}
