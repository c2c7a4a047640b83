package streaming

import (
	"bytes"
	"errors"
	"io"
)

// A jsonScanner cuts JSON text into values, and holds only one at a time. It finds where a value
// ends; whether it is valid is for jsonx to say. What it returns is valid until its next call.
type jsonScanner struct {
	from io.Reader
	err  error // of from, met once buf is used up
	buf  []byte
	at   int   // the first unread byte of buf
	line int64 // the line of that byte
}

// errLongValue comes with the start of a value that is longer than its limit.
var errLongValue = errors.New("the value is too long")

// fill reads more after the unread bytes, and reports false if there is no more.
func (s *jsonScanner) fill() bool {
	unread := s.buf[s.at:]
	if room := max(readSize, 2*len(unread)); len(unread) == cap(s.buf) {
		s.buf = append(make([]byte, 0, room), unread...)
	} else if s.at > 0 {
		s.buf = s.buf[:copy(s.buf, unread)]
	}
	s.at = 0
	n := 0
	for n == 0 && s.err == nil {
		n, s.err = s.from.Read(s.buf[len(s.buf):cap(s.buf)])
	}
	s.buf = s.buf[:len(s.buf)+n]
	return n > 0
}

// peek passes white space, and returns the next byte. At the end its error is io.EOF.
func (s *jsonScanner) peek() (byte, error) {
	for previous := byte(0); s.at < len(s.buf) || s.fill(); s.at++ {
		b := s.buf[s.at]
		switch {
		case b == '\r', b == '\n' && previous != '\r':
			s.line++
		case b != ' ' && b != '\t' && b != '\n':
			return b, nil
		}
		previous = b
	}
	return 0, s.err
}

// restOfLine passes the bytes before the next line feed or carriage return, or the end.
func (s *jsonScanner) restOfLine(limit int) ([]byte, error) {
	const stride = 512 // so that a file with no line feeds is not searched to the end for each row
	n, found := 0, false
	for !found && n <= limit && (s.at+n < len(s.buf) || s.fill()) {
		ahead := s.buf[s.at+n:]
		ahead, _, lf := bytes.Cut(ahead[:min(len(ahead), stride)], []byte("\n"))
		ahead, _, cr := bytes.Cut(ahead, []byte("\r"))
		n, found = n+len(ahead), lf || cr
	}
	line := s.buf[s.at : s.at+n]
	s.at += n
	switch {
	case len(line) > limit:
		return line[:limit], errLongValue
	case !found && s.err != io.EOF: //nolint:errorlint // an error that only wraps it is a failure
		return nil, s.err
	}
	return line, nil
}

// value passes the value whose first byte peek has found. If the text ends before something shows
// that the value has, it returns what there is and io.EOF.
func (s *jsonScanner) value(limit int) ([]byte, error) {
	var end valueEnd
	if first := s.buf[s.at]; first != '{' && first != '[' && first != '"' {
		end.bare = true
	}
	for !end.find(s.buf[s.at:]) && end.length <= limit {
		if !s.fill() {
			return s.buf[s.at:], s.err
		}
	}
	if end.length > limit {
		return s.buf[s.at:][:limit], errLongValue
	}
	value := s.buf[s.at:][:end.length]
	s.at += end.length
	s.line += int64(bytes.Count(value, []byte("\n")))
	return value, nil
}

// A valueEnd is a search for the end of a value, which can go on when more of it has come.
type valueEnd struct {
	length, depth   int
	bare            bool // the value is a number or a literal
	quoted, escaped bool
}

func (e *valueEnd) find(text []byte) bool {
	if e.bare {
		i := bytes.IndexAny(text[e.length:], ",:]} \t\r\n")
		if i < 0 {
			e.length = len(text)
			return false
		}
		e.length += i
		return true
	}
	depth, quoted, escaped := e.depth, e.quoted, e.escaped
	for i := e.length; i < len(text); i++ {
		b := text[i]
		switch {
		case escaped:
			escaped = false
			continue
		case b == '"':
			quoted = !quoted
		case quoted:
			escaped = b == '\\'
			continue
		case b == '{' || b == '[':
			depth++
		case b == '}' || b == ']':
			depth--
		}
		if depth == 0 && !quoted {
			e.length = i + 1
			return true
		}
	}
	e.length, e.depth, e.quoted, e.escaped = len(text), depth, quoted, escaped
	return false
}
