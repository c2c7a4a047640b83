package streaming

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/oneloop-go/oneloop/internal/text"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

// An Input is bytes that are read as they arrive. Making one does no work.
type Input struct {
	open func(loop.Context) (Content, error)
}

// Content is an [Input] that has been opened.
type Content struct {
	// ReadCloser must return io.EOF only at the true end, and some other error for bytes that are
	// cut short. Whoever opened it closes it, once.
	io.ReadCloser
	Type string // a Content-Type, with any charset; empty if not known
	Name string // a file's name, for its extension; empty if not known
	Size int64  // in bytes, if that is certain and they need no waiting for; else zero

	// Limit is the most bytes that gzip files in the content may decompress to, all together.
	// Zero means 1 GiB if FromClient is set, and otherwise no limit.
	Limit int64

	// FromClient says that a fault in the bytes is the client's own, and so may be shown to it.
	FromClient bool

	// Reserve, if it is set, is asked for the memory of a JSON row that takes more than 64 KiB once
	// decoded. Its error ends the source. It is called off the loop.
	Reserve func(bytes int64) (release func(), err error)
}

// NewInput is the input that open opens, each time it is read. It runs off the loop, and should
// give up, as should its reader, once its context ends.
func NewInput(open func(loop.Context) (Content, error)) Input { return Input{open} }

// As gives the input a Content-Type in place of its own, such as "text/csv; charset=windows-1252".
func (in Input) As(contentType string) Input {
	return Input{func(c loop.Context) (Content, error) {
		content, err := in.start(c)
		content.Type = contentType
		return content, err
	}}
}

func (in Input) start(c loop.Context) (Content, error) {
	if in.open == nil {
		return Content{}, errors.New("streaming: the input is the zero value")
	}
	return in.open(c)
}

// read opens the input for the length of use. The reader that use gets stops once c has ended.
func (in Input) read(c loop.Context, use func(Content) error) error {
	content, err := in.start(c)
	if err != nil {
		return err
	}
	defer content.Close()
	opened := content
	opened.ReadCloser = io.NopCloser(&contextReader{ctx: c, from: content.ReadCloser})
	return use(opened)
}

// A contextReader stops when its context ends, and keeps its first error. That tells the failure of
// what a parser reads from a fault in the bytes.
type contextReader struct {
	ctx  context.Context
	from io.Reader
	err  error
}

func (r *contextReader) Read(p []byte) (n int, _ error) {
	if r.err == nil && r.ctx.Err() != nil {
		r.err = context.Cause(r.ctx)
	}
	if r.err == nil {
		workers.Rest(r.ctx) // the read may wait
		n, r.err = r.from.Read(p)
	}
	return n, r.err
}

// failureOr returns the error that the reader has met, if that is not its end, or else fault.
func (r *contextReader) failureOr(fault error) error {
	if r.err != nil && r.err != io.EOF { //nolint:errorlint // an error that only wraps it is a failure
		return r.err
	}
	return fault
}

// media returns the content's type in lower case, without parameters.
func (c Content) media() string { return text.MediaType(c.Type) }

// fault is an error in the content that lies in no row.
func (c Content) fault(status int, format string, args ...any) *InputError {
	return &InputError{Status: status, Reason: fmt.Sprintf(format, args...), FromClient: c.FromClient}
}
