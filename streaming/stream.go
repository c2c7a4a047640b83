package streaming

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/oneloop-go/oneloop/internal/accept"
	"github.com/oneloop-go/oneloop/internal/gzippool"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

// A Stream is a [Body] that has been opened. Only a server needs it.
type Stream struct {
	// The response's headers. An empty one is left out.
	ContentType, ContentEncoding, Disposition, Vary string

	Length  int64 // in bytes, or -1 if that is not known
	Endless bool  // it ends at shutdown
	Events  bool  // it must not be cached or held back, and its hub limits how many there are

	client Client
	chunks chunks
}

// chunks is where a stream's bytes come from.
type chunks interface {
	// next blocks, off the loop, for a chunk that is valid until the next call. An empty one is
	// the end. It fails once the client's lifetime has ended.
	next() ([]byte, error)
	// stop releases everything. It never blocks, and any goroutine may call it, more than once.
	stop()
}

// Gzip has the stream compressed, if its client accepts that. Events never are: a compressor
// for each subscriber would cost far more than the subscriber does.
func (s *Stream) Gzip() {
	if s.Events || strings.Contains(s.Vary, "Accept-Encoding") {
		return
	}
	s.Vary = strings.TrimPrefix(s.Vary+", Accept-Encoding", ", ")
	if accept.Gzip(s.client.AcceptEncoding) {
		s.ContentEncoding, s.Length = "gzip", -1
	}
}

// largestWrite divides the chunk of a huge row or event. Otherwise the compressor and the server
// would each make a whole copy of it, for every client.
const largestWrite = 2 * chunkSize

// WriteTo writes the stream with one call of w for each chunk, or several for a huge one. Call it
// once, off the loop. If it fails, what has been written is incomplete, and the server must make
// that plain to the client. An app sends no final chunk and no gzip trailer; over HTTP/1.0, which has
// no chunks, it resets the connection.
func (s *Stream) WriteTo(w io.Writer) (written int64, err error) {
	returned := false
	defer func() {
		if !returned {
			err = loop.Panicked(s.client.Lifetime, recover())
		}
	}()
	written, err = s.writeTo(w)
	returned = true
	return written, err
}

func (s *Stream) writeTo(w io.Writer) (written int64, err error) {
	var zip *compressor
	var shared loop.Context
	if s.ContentEncoding != "" {
		zip = new(compressor)
		zip.zip = gzippool.Get(&zip.out)
		defer gzippool.Put(zip.zip)
		var done func()
		shared, done = workers.WithShare(s.client.Lifetime, "gzip")
		defer done()
	}
	var rest []byte
	for last := false; !last; {
		if len(rest) == 0 {
			rest, err = s.chunks.next()
		} else {
			err = context.Cause(s.client.Lifetime)
		}
		chunk := rest[:min(len(rest), largestWrite)]
		rest = rest[len(chunk):]
		if last = len(chunk) == 0; err == nil && zip != nil {
			chunk, err = zip.compress(shared, chunk)
		}
		if err == nil && len(chunk) > 0 {
			var n int
			if n, err = w.Write(chunk); err == nil && n < len(chunk) {
				err = io.ErrShortWrite
			}
			written += int64(n)
		}
		if err != nil {
			return written, err // and gzip gets no trailer
		}
	}
	return written, nil
}

// Close cancels the stream's source, without waiting for it. Any goroutine may call it.
func (s *Stream) Close() { s.chunks.stop() }

type compressor struct {
	zip *gzip.Writer
	out bytes.Buffer
}

// compress returns all that the client needs to read chunk or, for an empty one, the trailer.
func (c *compressor) compress(ctx loop.Context, chunk []byte) ([]byte, error) {
	if len(chunk) >= chunkSize {
		if workers.Pace(ctx) != nil {
			return nil, context.Cause(ctx)
		}
		defer workers.Rest(ctx)
	}
	c.out.Reset()
	_, err := c.zip.Write(chunk)
	if err == nil && len(chunk) == 0 {
		err = c.zip.Close()
	} else if err == nil {
		err = c.zip.Flush()
	}
	return c.out.Bytes(), err
}
