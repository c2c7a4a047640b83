package logsink

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"
)

// IsTerminal reports whether a person is watching out.
func IsTerminal(out io.Writer) bool {
	f, ok := out.(*os.File)
	return ok && isatty.IsTerminal(f.Fd())
}

// Readable returns a writer that lays JSON lines out for people, with a stack under its
// line. Logged text can neither forge a line nor steer the terminal.
func Readable(out io.Writer, colour bool) io.Writer {
	return readable{zerolog.NewConsoleWriter(func(w *zerolog.ConsoleWriter) {
		w.Out, w.NoColor, w.TimeFormat = out, !colour, "15:04:05.000"
		w.FieldsExclude = []string{"stack"}
		w.FormatPrepare = func(fields map[string]any) error {
			// The console writer quotes string values, but neither names nor these parts.
			for name, value := range maps.Clone(fields) {
				if text, ok := value.(string); ok && slices.Contains(w.PartsOrder, name) {
					fields[name] = inert(text)
				} else if safe := inert(name); safe != name {
					delete(fields, name)
					fields[safe] = value
				}
			}
			return nil
		}
		w.FormatFieldValue = func(value any) string { return inert(fmt.Sprintf("%s", value)) }
		w.FormatExtra = func(fields map[string]any, line *bytes.Buffer) error {
			if stack, ok := fields["stack"]; ok {
				for frame := range strings.Lines(strings.ReplaceAll(fmt.Sprint(stack), "\t", "    ")) {
					line.WriteString("\n    " + inert(strings.TrimSuffix(frame, "\n")))
				}
			}
			return nil
		}
	})}
}

func inert(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// readable feeds the console writer, which takes one line at a time.
type readable struct{ console io.Writer }

func (r readable) Write(batch []byte) (written int, err error) {
	for line := range bytes.Lines(batch) {
		if _, err := r.console.Write(line); err != nil {
			return written, err
		}
		written += len(line)
	}
	return written, nil
}
