package handlers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
)

// largestBuffered is the most of a mounted handler's response, or of a file, that is held whole.
const largestBuffered = 64 << 10

// A responseWriter carries a net/http handler's answer from its own goroutine to the connection's.
type responseWriter struct {
	// The handler's goroutine owns these.
	header    http.Header
	written   int64
	streaming bool

	// It writes these until it closes started or done, and the connection's then reads them.
	status   int
	sent     http.Header // as of WriteHeader
	declared int64       // by Content-Length, or -1
	first    []byte      // of the body
	flushed  bool        // a Flush started the stream
	err      error       // valid once done is closed

	started, done chan struct{}
	rest          *io.PipeReader
	pipe          *io.PipeWriter
	cancel        func()
}

func newResponseWriter(cancel func()) *responseWriter {
	w := &responseWriter{header: http.Header{}, declared: -1, started: make(chan struct{}), done: make(chan struct{}), cancel: cancel}
	w.rest, w.pipe = io.Pipe()
	return w
}

func (w *responseWriter) Header() http.Header { return w.header }

func (w *responseWriter) WriteHeader(status int) {
	if w.status != 0 || 100 <= status && status < http.StatusOK {
		return
	}
	w.status, w.sent = status, w.header.Clone()
	if n, err := strconv.ParseInt(w.sent.Get("Content-Length"), 10, 64); err == nil && !w.bodiless() {
		w.declared = n
	}
}

func (w *responseWriter) bodiless() bool {
	return w.status == http.StatusNoContent || w.status == http.StatusNotModified
}

func (w *responseWriter) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	if w.bodiless() {
		return 0, http.ErrBodyNotAllowed
	}
	if w.written += int64(len(p)); w.declared >= 0 && w.written > w.declared {
		return 0, http.ErrContentLength
	}
	kept := 0
	if !w.streaming {
		kept = min(len(p), largestBuffered-len(w.first))
		w.first = append(w.first, p[:kept]...)
	}
	if kept == len(p) {
		return kept, nil
	}
	w.stream()
	n, err := w.pipe.Write(p[kept:])
	return kept + n, err
}

// Flush starts the stream, which from then on sends what is written without being asked.
func (w *responseWriter) Flush() {
	if w.WriteHeader(http.StatusOK); w.streaming || w.bodiless() {
		return
	}
	if len(w.first) == 0 && w.events() {
		w.first = []byte(":\n\n") // a stream's headers go out with its first bytes, and a comment will do
	}
	w.flushed = true
	w.stream()
}

func (w *responseWriter) events() bool {
	return mediaType(w.sent.Get("Content-Type")) == "text/event-stream"
}

func (w *responseWriter) stream() {
	if !w.streaming {
		w.streaming = true
		close(w.started)
	}
}

var errAborted = errors.New("handlers: the mounted handler aborted its response")

func (w *responseWriter) run(c *app.Ctx, handler http.Handler, r *http.Request) {
	returned, head := false, r.Method == http.MethodHead
	defer func() {
		if v := recover(); v == http.ErrAbortHandler { //nolint:errorlint // as net/http compares it
			w.err = errAborted
		} else if !returned {
			w.err = loop.Panicked(c, v)
		}
		w.pipe.CloseWithError(w.err)
		close(w.done)
	}()
	handler.ServeHTTP(w, r)
	returned = true
	if w.status == 0 {
		w.err = context.Cause(r.Context()) // if it gave up, that is no 200
	}
	if w.WriteHeader(http.StatusOK); w.declared >= 0 && w.written != w.declared && !head {
		w.err = fmt.Errorf("handlers: the mounted handler declared a Content-Length of %d, and wrote %d bytes", w.declared, w.written)
	}
}

// abort ends the handler's context and fails its writes. Any goroutine may call it.
func (w *responseWriter) abort() {
	w.cancel()
	w.rest.Close()
}

// deliver runs on the connection's goroutine, and waits until it can set the response.
func (w *responseWriter) deliver(c *app.Ctx) error {
	select {
	case <-w.started:
	case <-w.done:
	}
	var err error
	select {
	case <-w.started:
		err = c.Stream(w.body(io.MultiReader(bytes.NewReader(w.first), w.rest)))
	default:
		if err = w.err; err != nil {
			break
		}
		if c.Method() == http.MethodHead && w.declared > w.written {
			err = c.Stream(w.body(io.LimitReader(unsent{}, w.declared))) // only a body can give a length
		} else {
			err = c.Bytes(w.status, w.contentType(), w.first)
		}
	}
	if err != nil {
		return err
	}
	c.SetStatus(w.status)
	for name, values := range w.sent {
		if strings.HasPrefix(name, http.TrailerPrefix) {
			continue
		}
		if name != "Vary" && name != "Set-Cookie" {
			c.SetHeader(name, "")
		}
		for _, value := range values {
			c.AddHeader(name, value)
		}
	}
	return nil
}

// contentType is what net/http would send.
func (w *responseWriter) contentType() string {
	if _, set := w.sent["Content-Type"]; set || len(w.first) == 0 || w.sent.Get("Content-Encoding") != "" {
		return w.sent.Get("Content-Type")
	}
	return http.DetectContentType(w.first)
}

func (w *responseWriter) body(from io.Reader) streaming.Body {
	content := streaming.Content{Type: w.contentType(), ReadCloser: readCloser{from, func() error {
		w.abort()
		<-w.done // so that shutdown waits for the handler
		return nil
	}}}
	if !w.flushed { // a body of known length is sent only as buffers fill
		content.Size = max(w.declared, 0)
	}
	body := streaming.Raw(streaming.NewInput(func(loop.Context) (streaming.Content, error) { return content, nil }))
	if w.events() {
		return body.Endless()
	}
	return body
}

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }

// unsent stands in for the body of the answer to a HEAD.
type unsent struct{}

func (unsent) Read(p []byte) (int, error) { return len(p), nil }
