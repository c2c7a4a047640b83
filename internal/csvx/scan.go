package csvx

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	// separators are those that a header is tried with, in order.
	separators = ",;\t|"
	// noSeparator makes a whole line one cell.
	noSeparator = '\n'
	maxColumns  = 16384

	maxAhead      = 10_000 // records
	maxAheadBytes = 1 << 20
)

// A record is one row's text, which may span lines.
type record struct {
	text  string
	line  int64 // where it starts
	plain bool  // its quotes are text
}

// A position is a place between two records.
type position struct {
	start   int // in scanner.buf
	lines   int64
	afterCR bool
}

// A scanner cuts text into records. It reads only when it has no whole record left.
type scanner struct {
	in     io.Reader
	maxRow int
	cuts   string // the bytes after which a quote opens a cell
	width  int    // the header's cells, up to its last name; zero until that is found

	quoting    quoting
	innerQuote bool // a bare cell has had a quote

	position          // of what is not yet scanned
	last     position // of the record that was cut last
	holding  bool     // buf must keep what has been scanned

	ahead   []record // peeked at, and not yet taken
	peeked  int      // bytes in ahead
	buf     []byte
	readErr error // comes after what is in buf
	failed  error
}

// next returns io.EOF after the last record. With a *Fault it returns what there is of the record.
func (s *scanner) next() (record, error) {
	if len(s.ahead) == 0 {
		return s.scan()
	}
	r := s.ahead[0]
	s.ahead[0], s.ahead = record{}, s.ahead[1:]
	s.peeked -= len(r.text)
	return r, nil
}

// peek returns the record that is i after the next one. Call it with i counting up from zero. Past
// the limits on looking ahead, it returns io.EOF.
func (s *scanner) peek(i int) (record, error) {
	if i == len(s.ahead) {
		if i >= maxAhead || s.peeked > maxAheadBytes {
			return record{}, io.EOF
		}
		r, err := s.scan()
		if err != nil {
			return r, err
		}
		s.ahead, s.peeked = append(s.ahead, r), s.peeked+len(r.text)
	}
	return s.ahead[i], nil
}

func atEnd(err error) bool {
	return err == io.EOF //nolint:errorlint // only a bare EOF is the true end
}

// outsideText returns an error of peek only if it is the reader's. The others come again in their turn.
func outsideText(err error) error {
	if _, inText := errors.AsType[*Fault](err); inText || atEnd(err) {
		return nil
	}
	return err
}

// settle takes on the header's separator and width. What has been peeked at is scanned again.
func (s *scanner) settle(comma byte, width int) {
	s.cuts, s.width, s.innerQuote = string(comma), width, false
	if len(s.ahead) > 0 {
		var text []byte
		for _, r := range s.ahead {
			text = append(append(text, r.text...), '\r', '\n')
		}
		if s.afterCR {
			text = text[:len(text)-1] // its LF may be still to come
		}
		s.buf, s.position = append(text, s.buf[s.start:]...), position{lines: s.ahead[0].line - 1}
	}
	s.ahead, s.peeked, s.failed = nil, 0, nil
}

// scan returns the next record in the text.
func (s *scanner) scan() (record, error) {
	for {
		stopped := s.failed != nil
		rec, err := s.cut()
		if stopped || s.width == 0 {
			return rec, err
		}
		if again, err := s.judge(rec, err); !again {
			return rec, err
		}
	}
}

// The places in a record where cut can be.
const (
	beforeCell = iota
	inBareCell
	inQuotes
	afterQuote
)

func (s *scanner) cut() (record, error) {
	state, breaks, n, plain := beforeCell, int64(0), 0, s.quoting.kind == onlyPlain
	for s.failed == nil {
		data := s.buf[s.start:]
		if s.afterCR && len(data) > 0 {
			if s.afterCR = false; data[0] == '\n' {
				s.start, data = s.start+1, data[1:]
			}
		}
		s.last = s.position
		for ; n < len(data) && n <= s.maxRow; n++ {
			switch c := data[n]; {
			case state == inQuotes:
				if c == '"' {
					state = afterQuote
				} else if c == '\r' || c == '\n' && data[n-1] != '\r' {
					breaks++
				}
			case c == '\n' || c == '\r':
				r := record{string(data[:n]), s.lines + 1, plain}
				s.start, s.lines, s.afterCR = s.start+n+1, r.line+breaks, c == '\r'
				return r, nil
			case c == s.cuts[0] || len(s.cuts) > 1 && strings.IndexByte(s.cuts, c) >= 0:
				state = beforeCell
			case c == '"' && (plain || state == inBareCell):
				s.innerQuote = true
			case c == '"':
				state = inQuotes
			case state != beforeCell || c != ' ' && c != '\t':
				state = inBareCell
			}
		}
		switch {
		case n > s.maxRow && state == inQuotes:
			s.fail(tooLarge, fmt.Sprintf("the row is longer than the limit of %d bytes; look for a quote that is never closed", s.maxRow))
		case n > s.maxRow:
			s.fail(tooLarge, fmt.Sprintf("the row is longer than the limit of %d bytes; shorten it", s.maxRow))
		case s.readErr == nil:
			s.fill()
		case !atEnd(s.readErr) || n == 0:
			s.failed = s.readErr
		case state == inQuotes:
			s.fail(malformed, `a quote is never closed; close it, and write a quote inside a cell as ""`)
		default:
			r := record{string(data), s.lines + 1, plain}
			s.start, s.lines = s.start+n, r.line+breaks
			return r, nil
		}
	}
	return record{string(s.buf[s.start:][:min(len(s.buf)-s.start, s.maxRow)]), s.lines + 1, plain}, s.failed
}

func (s *scanner) fail(status int, reason string) {
	s.failed = &Fault{Line: s.lines + 1, Status: status, Reason: reason}
}

func (s *scanner) fill() {
	if s.start > 0 && !s.holding {
		s.buf, s.start = s.buf[:copy(s.buf, s.buf[s.start:])], 0
	}
	if len(s.buf) == cap(s.buf) {
		s.buf = slices.Grow(s.buf, max(len(s.buf), 32<<10))
	}
	n, err := s.in.Read(s.buf[len(s.buf):cap(s.buf)])
	s.buf, s.readErr = s.buf[:len(s.buf)+n], err
}

// A cell has lost its quotes, or else the spaces around it. It still has any guard.
type cell struct {
	text   string
	quoted bool
}

// missing reports whether c has no value, as opposed to empty text.
func (c cell) missing() bool { return c == cell{} }

// split appends a record's cells to cells[:0]. A fault is in the last cell that it returns.
func split(cells []cell, rec record, comma byte) ([]cell, *Fault) {
	cells, text := cells[:0], rec.text
	for len(cells) < maxColumns {
		var c cell
		if text = skipBlanks(text, comma); !rec.plain && strings.HasPrefix(text, `"`) {
			end := closingQuote(text)
			if end < 0 {
				return append(cells, cell{text: text}), &Fault{Status: malformed, Reason: "the quote that opens " + show(text[1:]) + " is never closed; close it"}
			}
			c = cell{strings.ReplaceAll(text[1:end], `""`, `"`), true}
			text = text[end+1:]
		}
		end := strings.IndexByte(text, comma)
		last := end < 0
		if last {
			end = len(text)
		}
		if bare := strings.TrimSpace(text[:end]); !c.quoted {
			c.text = bare
		} else if bare != "" {
			return append(cells, c), &Fault{Status: malformed, Reason: fmt.Sprintf(
				`%s follows the quote that closes %s; put the whole cell in quotes, and write a quote inside it as ""`, show(bare), show(c.text))}
		}
		if cells = append(cells, c); last {
			return cells, nil
		}
		text = text[end+1:]
	}
	return cells, &Fault{Status: tooLarge, Reason: fmt.Sprintf("the row has more than the limit of %d cells; remove some columns", maxColumns)}
}

func skipBlanks(text string, comma byte) string {
	for text != "" && text[0] != comma && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

// closingQuote returns the index of the quote that closes the one at text[0], or -1.
func closingQuote(text string) int {
	for i := 1; ; i += 2 {
		n := strings.IndexByte(text[i:], '"')
		if n < 0 {
			return -1
		}
		if i += n; !strings.HasPrefix(text[i+1:], `"`) {
			return i
		}
	}
}

// filled counts the cells that are not missing.
func filled(cells []cell) (n int) {
	for _, c := range cells {
		if !c.missing() {
			n++
		}
	}
	return n
}
