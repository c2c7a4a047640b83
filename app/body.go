package app

import (
	"errors"
	"io"
	"math"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/valyala/fasthttp"
)

// Body returns the request's body, decompressed if it was sent with gzip. It has been
// read in full before the handler's first turn. Every call returns the same slice. It
// panics on a [StreamBody] route.
func (c *Ctx) Body() []byte {
	if c.req.route.streamsBody {
		panic(errStreamedBody)
	}
	return c.req.body
}

func hasBody(fast *fasthttp.RequestCtx) bool {
	const chunked = -1
	n := fast.Request.Header.ContentLength()
	return n > 0 || n == chunked
}

// firstBuffer is the most that a body gets before any of it has arrived. After that its
// buffer follows the bytes that do, whatever length it has declared. One of unknown length starts
// with a quarter, so that a small one stays within freeBody once it is decoded.
const firstBuffer = freeBody

// readBody reads the whole body into memory, within the app's budget for that.
func (r *request) readBody() error {
	x := &r.conn.exchange
	from, length, err := r.openBody()
	if err != nil {
		return err
	}
	r.conn.socket.requirePace()
	most := min(int64(r.route.maxBody), math.MaxInt64-1) + 1 // the reader refuses that last byte
	first := int64(firstBuffer / 4)
	if length >= 0 {
		first, most = firstBuffer, length
	}

	var body []byte
	for int64(len(body)) != length {
		if len(body) == cap(body) {
			size := min(max(first, 4*int64(len(body))), most)
			if !r.route.group.app.buffered.take(size-x.buffered, x.buffered) {
				return ErrOverloaded
			}
			if x.buffered = size; size > freeBody || length > freeBody {
				r.conn.track()
			}
			body = append(make([]byte, 0, size), body...)
		}
		n, err := from.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		if err == io.EOF { // an error that only wraps it is a failure
			break
		}
		if err != nil { // the answer may have to wait for a turn, and the room need not
			r.conn.dropHolds()
			r.route.group.app.buffered.give(x.buffered)
			x.buffered = 0
			return err
		}
	}
	r.body = body
	return nil
}

// openBody returns the decoded body, and its length if that is known, or else -1. The
// reader's errors are *Error, and it never passes a cut body off as a whole one.
func (r *request) openBody() (body io.Reader, length int64, err error) {
	x := &r.conn.exchange
	length = int64(x.fast.Request.Header.ContentLength())
	if length > int64(r.route.maxBody) {
		return nil, 0, r.tooLarge()
	}
	sent := &sentBody{request: r, from: x.fast.RequestBodyStream(), declared: length}
	switch coding := strings.ToLower(string(x.fast.Request.Header.ContentEncoding())); coding {
	case "", "identity":
		return sent, length, nil
	case "gzip", "x-gzip":
		return &gzipBody{sent: sent}, -1, nil
	default:
		r.res.setHeader("Accept-Encoding", "gzip")
		return nil, 0, Errorf(http.StatusUnsupportedMediaType, "the body's Content-Encoding is %.40q; send it plain or with gzip", coding)
	}
}

func (r *request) tooLarge() error {
	return Errorf(http.StatusRequestEntityTooLarge, "the body is larger than this route's limit of %v", r.route.maxBody)
}

// sentBody adds what fasthttp's body stream lacks: a limit, and an error for a body that
// ends before its declared length.
type sentBody struct {
	request  *request
	from     io.Reader
	declared int64 // negative if the body is chunked
	read     int64
	err      error
}

func (b *sentBody) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	r := b.request
	n, err := b.from.Read(p)
	b.read += int64(n)
	switch {
	case b.read > int64(r.route.maxBody):
		n, b.err = 0, r.tooLarge()
	case err == nil:
	case err == io.EOF && b.read >= b.declared:
		b.err = io.EOF
		r.conn.unread = false
		r.watch.allow(r)
	case r.conn.socket.evicted:
		b.err = Errorf(http.StatusRequestTimeout, "the body came too slowly while the server was full: only %d bytes arrived", b.read)
	case r.conn.socket.timedOut:
		b.err = Errorf(http.StatusRequestTimeout, "the body came too slowly: only %d bytes arrived", b.read)
	case b.declared >= 0:
		b.err = Errorf(http.StatusBadRequest, "the body ended after %d of its %d bytes", b.read, b.declared)
	default:
		b.err = Errorf(http.StatusBadRequest, "the chunked body is cut short or malformed after %d bytes", b.read)
	}
	return n, b.err
}

// gzipBody applies the limit again, to what comes out.
type gzipBody struct {
	sent *sentBody
	zip  *gzip.Reader
	read int64
}

func (b *gzipBody) Read(p []byte) (n int, err error) {
	if b.zip == nil {
		zip, err := gzip.NewReader(b.sent)
		if err != nil {
			return 0, b.explain(err)
		}
		b.zip = zip
	}
	n, err = b.zip.Read(p)
	r := b.sent.request
	if b.read += int64(n); b.read > int64(r.route.maxBody) {
		return 0, Errorf(http.StatusRequestEntityTooLarge,
			"the body, once decompressed, is larger than this route's limit of %v", r.route.maxBody)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // an error that only wraps it is a failure
		err = b.explain(err)
	}
	return n, err
}

func (b *gzipBody) explain(err error) error {
	if fault, ok := errors.AsType[*Error](b.sent.err); ok {
		return fault
	}
	return &Error{Status: http.StatusBadRequest, Detail: "the body is not whole, valid gzip, as its Content-Encoding says", Err: err}
}
