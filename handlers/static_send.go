package handlers

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
)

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
