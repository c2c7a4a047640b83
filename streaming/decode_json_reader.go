package streaming

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/oneloop-go/oneloop/internal/jsonx"
)

// A jsonReader checks the JSON around the rows, and says where a fault lies.
type jsonReader struct {
	jsonScanner
	flow       *flow
	opts       DecodeOptions
	decodeName func([]byte, *string) error
	name       string

	row   int64  // being read, or zero
	field string // the name of that row, if it is a member
	began int64  // the line on which the last value began
}

func newJSONReader(f *flow, text io.Reader, opts DecodeOptions) *jsonReader {
	return &jsonReader{jsonScanner: jsonScanner{from: text, line: 1}, flow: f, opts: opts, decodeName: jsonx.Decoder[string]()}
}

// rows reads the whole text, and calls row at each item of the array or object that holds the rows.
func (r *jsonReader) rows(opening, closing byte, row func() error) error {
	if _, err := r.peek(); err == io.EOF { //nolint:errorlint // an error that only wraps it is a failure
		return r.fault(http.StatusBadRequest, "the input is empty; expected JSON")
	}
	var count int64
	read := func() error {
		if err := r.expectContainer(opening); err != nil {
			return err
		}
		return r.items(closing, func() error {
			count++
			r.row = count
			err := row()
			r.row = 0
			return err
		})
	}
	var err error
	if r.opts.Member == "" {
		err = read()
	} else {
		err = r.underMember(read)
	}
	if err != nil {
		return err
	}
	if _, err = r.peek(); err == nil {
		return r.fault(http.StatusBadRequest, "unexpected text after the end of the JSON value")
	} else if err != io.EOF { //nolint:errorlint // an error that only wraps it is a failure
		return err
	}
	return nil
}

// underMember passes an object, and calls read at the value of the member that holds the rows.
func (r *jsonReader) underMember(read func() error) error {
	missing := r.fault(http.StatusUnprocessableEntity, "expected an object with the rows in its member %q", r.opts.Member)
	if b, _ := r.peek(); b == '[' {
		return missing
	}
	if err := r.expectContainer('{'); err != nil {
		return err
	}
	found := false
	err := r.items('}', func() error {
		name, err := r.key(r.skipLimit())
		switch {
		case err != nil:
			return err
		case !strings.EqualFold(name, r.opts.Member):
			return r.skip(1)
		case found:
			return r.fault(http.StatusBadRequest, "the object has more than one member %q", r.opts.Member)
		}
		found = true
		return read()
	})
	if err == nil && !found {
		return missing
	}
	return err
}

// expectContainer checks that an array, or an object, comes next.
func (r *jsonReader) expectContainer(opening byte) error {
	b, err := r.peek()
	switch {
	case err == nil && b == opening:
		return nil
	case b == '{' && r.opts.Member == "":
		return r.fault(http.StatusUnprocessableEntity,
			"expected an array of rows, got an object; send an object on each line as application/x-ndjson or .ndjson")
	case strings.IndexByte(`[{"-0123456789tfn`, b) < 0:
		return r.unexpected(fmt.Sprintf("%q", opening))
	case opening == '[':
		return r.fault(http.StatusUnprocessableEntity, "expected an array of rows")
	default:
		return r.fault(http.StatusUnprocessableEntity, "expected an object")
	}
}

// items passes the array or object that peek has found, and calls item at each thing in it.
func (r *jsonReader) items(closing byte, item func() error) error {
	r.at++
	for first := true; ; first = false {
		switch b, _ := r.peek(); {
		case b == closing:
			r.at++
			return nil
		case first && b != 0:
		case b == ',':
			r.at++
		default:
			return r.unexpected(fmt.Sprintf("',' or %q", closing))
		}
		if err := item(); err != nil {
			return err
		}
	}
}

// key passes a member's name and its colon.
func (r *jsonReader) key(limit int) (string, error) {
	if b, _ := r.peek(); b != '"' {
		return "", r.unexpected("a name in double quotes")
	}
	quoted, err := r.next(limit)
	if err != nil {
		return "", err
	}
	if err := r.decodeName(quoted, &r.name); err != nil {
		return "", r.place(err)
	}
	if b, _ := r.peek(); b != ':' {
		return "", r.unexpected("':'")
	}
	r.at++
	return r.name, nil
}

// next passes a value, and returns its text.
func (r *jsonReader) next(limit int) ([]byte, error) {
	if b, _ := r.peek(); strings.IndexByte(`{["-0123456789tfn`, b) < 0 {
		return nil, r.unexpected("a value")
	}
	r.began = r.line
	value, err := r.value(limit)
	if err != nil {
		return nil, r.unfinished(value, limit, err)
	}
	return value, nil
}

// skipLimit is the longest string or number outside the rows.
func (r *jsonReader) skipLimit() int { return max(r.opts.MaxRow, defaultMaxRow) }

// skip checks and passes a value of any size, which lies inside depth others.
func (r *jsonReader) skip(depth int) error {
	if err := r.flow.pace(0); err != nil {
		return err
	}
	switch b, _ := r.peek(); {
	case b != '[' && b != '{':
		value, err := r.next(r.skipLimit())
		if err == nil && !jsontext.Value(value).IsValid() {
			return r.place(jsonx.Decode(value, new(any)))
		}
		return err
	case depth == jsonx.MaxDepth:
		return r.fault(http.StatusBadRequest, "arrays and objects nest more than %d deep", jsonx.MaxDepth)
	case b == '[':
		return r.items(']', func() error { return r.skip(depth + 1) })
	default:
		return r.items('}', func() error {
			if _, err := r.key(r.skipLimit()); err != nil {
				return err
			}
			return r.skip(depth + 1)
		})
	}
}

func (r *jsonReader) fault(status int, format string, args ...any) *InputError {
	return &InputError{Row: r.row, Line: r.line, Field: r.field, Status: status, Reason: fmt.Sprintf(format, args...)}
}

const cutShortJSON = "the input ends before the JSON value is complete"

// unexpected is the error for whatever comes next, which may be the reader's failure.
func (r *jsonReader) unexpected(want string) error {
	switch b, err := r.peek(); {
	case err == io.EOF: //nolint:errorlint // an error that only wraps it is a failure
		return r.fault(http.StatusBadRequest, cutShortJSON)
	case err != nil:
		return err
	case b == 0 || b >= utf8.RuneSelf:
		return r.fault(http.StatusBadRequest, "expected %s, got the byte 0x%02X; is the text JSON, in UTF-8?", want, b)
	default:
		return r.fault(http.StatusBadRequest, "expected %s, got %q", want, b)
	}
}

// unfinished explains why the scanner found only the start of a value.
func (r *jsonReader) unfinished(start []byte, limit int, err error) error {
	long := errors.Is(err, errLongValue)
	if !long && err != io.EOF { //nolint:errorlint // an error that only wraps it is a failure
		return err
	}
	// A lost quote or bracket hides a value's end, and is then the fault to report.
	broken, ok := errors.AsType[*jsonx.DecodeError](jsonx.Decode(start, new(jsontext.Value)))
	switch {
	case ok && !errors.Is(broken, io.ErrUnexpectedEOF):
		return r.place(broken)
	case !long:
		return r.fault(http.StatusBadRequest, cutShortJSON)
	case r.row == 0:
		return r.fault(http.StatusRequestEntityTooLarge, "a value outside the rows is larger than the limit of %d bytes", limit)
	default:
		return r.fault(http.StatusRequestEntityTooLarge, "the row is larger than the limit of %d bytes", limit)
	}
}

// place turns a fault in the last value into an InputError. Any other error is the program's own.
func (r *jsonReader) place(err error) error {
	cause, ok := errors.AsType[*jsonx.DecodeError](err)
	if !ok {
		return err
	}
	fault := r.fault(http.StatusUnprocessableEntity, "%s", cause.Reason)
	if cause.Syntax || cause.TooLarge {
		fault.Status = cause.Status()
	}
	if errors.Is(cause, io.ErrUnexpectedEOF) && cause.Syntax {
		fault.Reason = "the JSON value is incomplete" // though the input may go on
	}
	fault.Line = r.began + int64(cause.Line) - 1
	for token := range jsontext.Pointer(cause.Pointer).Tokens() {
		if fault.Field != "" {
			fault.Field += "."
		}
		fault.Field += token
	}
	return fault
}
