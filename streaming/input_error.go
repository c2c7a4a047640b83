package streaming

import (
	"fmt"
	"strings"
)

// An InputError is a fault in what an [Input] holds. Its text is fit to show to the sender.
type InputError struct {
	File   string // the name of a multipart body's file; empty for any other input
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
	if e.File != "" {
		where = append(where, fmt.Sprintf("file %.80q", e.File))
	}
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
