package csvx

import (
	"cmp"
	"fmt"
	"strings"
)

// There are two kinds of TSV. A spreadsheet's has CSV's quotes. In plain TSV a quote is text like any
// other, and each line is a row. They differ only where a cell starts with a quote.

// A sign is what a record shows about the kind of its file.
type sign int

const (
	noSign      sign = iota // no quote at all
	innerQuote              // in a bare cell, which suggests plain TSV; cells copied from Excel have them too
	simpleQuote             // around a cell that needs none, so both kinds are possible
	rowsInQuote             // around lines that could each be a row, so both kinds are possible
	onlyPlain
	onlyQuoted
)

// quoting is what is known of a file's quotes.
type quoting struct {
	kind    sign   // onlyPlain or onlyQuoted, once that is settled
	assumed int64  // the first line whose quotes were dropped with the kind unsettled
	refusal *Fault // of a record that has two readings
}

// examine returns the sign of a record that was cut as if it had CSV's quotes. The header has width cells.
func examine(text string, comma byte, width int) sign {
	if !strings.Contains(text, `"`) {
		return noSign
	}
	cells, fault := split(nil, record{text: text}, comma)
	var quoted, needed bool
	for _, c := range cells {
		quoted = quoted || c.quoted
		needed = needed || c.quoted && strings.ContainsAny(c.text, `"`+string(comma))
	}
	if !quoted && fault == nil {
		return innerQuote
	}
	cellsIn := func(line string) int { return strings.Count(line, string(comma)) + 1 }
	end := strings.IndexAny(text, "\r\n")
	first, last := cellsIn(text), cellsIn(text[strings.LastIndexAny(text, "\r\n")+1:])
	if end >= 0 {
		first = cellsIn(text[:end])
	}
	switch {
	case fault != nil:
		return onlyPlain
	case first < width || last < width:
		return onlyQuoted
	case len(cells) < width || len(cells) > first:
		return onlyPlain
	case end >= 0:
		return rowsInQuote
	case needed:
		return onlyQuoted
	}
	return simpleQuote
}

// judge follows the cutting of a record below the header, which gave err. If it has had to look
// ahead, it goes back to the record's start, and reports that it must be cut again.
func (s *scanner) judge(rec record, err error) (again bool, _ error) {
	q := &s.quoting
	if q.kind != noSign || outsideText(err) != nil || atEnd(err) {
		return false, err
	}
	if s.cuts != "\t" {
		return false, cmp.Or(err, s.judgeCSV(rec))
	}
	shown := examine(rec.text, '\t', s.width)
	switch {
	case shown == noSign || shown == innerQuote && q.assumed == 0:
		return false, err
	case shown == onlyQuoted:
		q.kind = onlyQuoted
		return false, err
	case q.assumed == 0:
		if q.kind, s.failed = s.detectKind(); s.failed != nil {
			return false, s.failed
		}
		if q.kind == noSign && shown == simpleQuote {
			q.assumed = rec.line
		} else if q.kind == noSign {
			return false, s.refuse(rowsOrCell(rec))
		}
		return true, nil
	case shown == simpleQuote && !s.innerQuote:
		return false, err
	case shown == rowsInQuote:
		return false, s.refuse(rowsOrCell(rec))
	}
	return false, s.refuse(&Fault{Line: rec.line, Status: malformed, Reason: fmt.Sprintf(
		`the file is ambiguous: %s has a quote as text, but the quotes on line %d were taken to enclose a cell; %s`,
		show(rec.text), q.assumed, fixQuotes)})
}

// judgeCSV accepts CSV's one meaning, unless the file's author has shown that they do not follow it.
func (s *scanner) judgeCSV(rec record) error {
	if s.failed == nil && s.innerQuote && s.lines > rec.line {
		if examine(rec.text, s.cuts[0], s.width) == rowsInQuote {
			return s.refuse(rowsOrCell(rec))
		}
	}
	return nil
}

// detectKind looks for the kind of a file, from the last record to as far ahead as peek would, and goes
// back to that record's start. It gives noSign if nothing shows the kind.
func (s *scanner) detectKind() (kind sign, _ error) {
	from := s.last
	s.position, s.failed, s.holding = from, nil, true
	defer func() { s.position, s.holding = from, false }()
	for i := 0; i < maxAhead && s.start-from.start <= maxAheadBytes && s.failed == nil; i++ {
		rec, err := s.cut()
		if err := outsideText(err); err != nil {
			return noSign, err
		}
		switch shown := examine(rec.text, '\t', s.width); {
		case shown == onlyQuoted:
			return onlyQuoted, nil
		case shown == onlyPlain || s.innerQuote:
			kind = onlyPlain
		}
	}
	return kind, nil
}

// refuse ends the text before the record that was cut last.
func (s *scanner) refuse(fault *Fault) error {
	s.position, s.failed, s.quoting.refusal = s.last, fault, fault
	return fault
}

const fixQuotes = `if a quote is text, put its cell in quotes and double it, as in """Til dawn"`

func rowsOrCell(rec record) *Fault {
	return &Fault{Line: rec.line, Status: malformed, Reason: fmt.Sprintf(
		`%s is ambiguous: it could be one row with line breaks in a quoted cell, or several rows with stray quotes; %s; %s`,
		show(rec.text), `if it is one row, put the header's names in quotes`, fixQuotes)}
}
