package demo

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mattn/go-colorable"
	"golang.org/x/term"

	"github.com/oneloop-go/oneloop/internal/display"
)

// A screen is a terminal, a pipe or a file. Colour only ever repeats what the
// text already says.
type screen struct {
	w        io.Writer
	terminal bool
	colour   bool
	columns  int // of the terminal
	width    int // of the layout
}

const minWidth, plainWidth, maxWidth = 72, 80, 120

func newScreen(f *os.File) *screen {
	s := &screen{w: f, width: plainWidth}
	if columns, _, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 && os.Getenv("TERM") != "dumb" {
		s.w = colorable.NewColorable(f)
		s.terminal, s.colour = true, os.Getenv("NO_COLOR") == ""
		s.columns, s.width = columns, min(max(columns, minWidth), maxWidth)
	}
	return s
}

// A style is a terminal's code for how text looks.
type style string

const (
	bold  style = "1"
	red   style = "31"
	green style = "32"
	cyan  style = "36"
)

func (s *screen) paint(st style, text string) string {
	if !s.colour {
		return text
	}
	return "\x1b[" + string(st) + "m" + text + "\x1b[0m"
}

func (s *screen) line(parts ...string) {
	_, _ = fmt.Fprintln(s.w, strings.TrimRight(strings.Join(parts, ""), " "))
}

// paragraph prints indented text, broken between words to fit.
func (s *screen) paragraph(text string) {
	line := " "
	for word := range strings.FieldsSeq(text) {
		if line != " " && utf8.RuneCountInString(line+word)+1 >= s.width {
			s.line(line)
			line = " "
		}
		line += " " + word
	}
	s.line(line)
}

// overwrite replaces the terminal's current line, and leaves the cursor at its start.
func (s *screen) overwrite(text string) {
	_, _ = fmt.Fprintf(s.w, "\r%-*.*s\r", s.columns-1, s.columns-1, text)
}

func padRight(text string, width int) string { return fmt.Sprintf("%-*s", width, text) }
func padLeft(text string, width int) string  { return fmt.Sprintf("%*s", width, text) }

// duration always uses milliseconds, so that figures compare by their length.
func duration(d time.Duration) string { return formatMillis(display.Millis(d)) }

func formatMillis(ms float64) string {
	if ms < 9.95 {
		return fmt.Sprintf("%.1f ms", max(ms, 0.1))
	}
	return display.Int(int64(ms+0.5)) + " ms"
}
