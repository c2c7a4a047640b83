package streaming

import (
	"fmt"
	"io"
	"strings"

	"github.com/oneloop-go/oneloop/loop"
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

	// FromClient says that a fault in the bytes is the client's own, and so may be shown to it.
	FromClient bool
}

// NewInput is the input that open opens, each time it is read. It runs off the loop, and should
// give up, as should its reader, once its context ends.
func NewInput(open func(loop.Context) (Content, error)) Input { return Input{open} }

// An InputError is a fault in what an [Input] holds. Its text is fit to show to the sender.
type InputError struct {
	Row    int64  // from 1, not counting headers or blank lines; zero if the fault is in no row
	Line   int64  // from 1; zero if not known
	Field  string // as the sender named it; empty if the fault is in no field
	Reason string

	// Status is 400 for malformed text, 413 for a limit, 415 for an unknown format or charset, and
	// 422 for a value that does not fit. An app answers with it if FromClient is set. Otherwise the
	// fault is in the server's own file or upstream, and is a 500.
	Status     int
	FromClient bool
}

func (e *InputError) Error() string {
	var where []string
	if e.Row > 0 {
		where = append(where, fmt.Sprintf("row %d", e.Row))
	}
	if e.Line > 0 {
		where = append(where, fmt.Sprintf("line %d", e.Line))
	}
	if e.Field != "" {
		where = append(where, fmt.Sprintf("field %.80q", e.Field))
	}
	if len(where) == 0 {
		return e.Reason
	}
	return strings.Join(where, ", ") + ": " + e.Reason
}
