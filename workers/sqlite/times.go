package sqlite

import (
	"database/sql/driver"
	"fmt"
	"strings"
	"time"

	"modernc.org/sqlite"
)

// SQLite keeps times as text, and one instant has several spellings: current_timestamp writes
// "2024-01-02 03:04:05", and an argument is stored as that with "+00:00". No one text equals both,
// and a collation that did would keep queries from using their indexes. So compareInstants rewrites
// a comparison with a time argument to cover every spelling, with the functions in this file.

const storedLayout = "2006-01-02 15:04:05.999999999-07:00"

// layouts are the spellings that an argument equals. Those with no T sort next to each other,
// between the bounds that firstSpelling and lastSpelling give.
var layouts = [...]string{
	storedLayout,
	"2006-01-02 15:04:05.999999999",
	"2006-01-02 15:04:05.000",
	"2006-01-02 15:04:05.000000",
	"2006-01-02 15:04",
	time.DateOnly,
	time.RFC3339Nano,
	"2006-01-02T15:04:05.000Z",
}

// The indexes by which the SQL function oneloop_time(argument, index) gives the bounds.
const firstSpelling, lastSpelling = -1, -2

func init() {
	sqlite.MustRegisterDeterministicScalarFunction("oneloop_time", 2, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		stored, _ := args[0].(string)
		index, _ := args[1].(int64)
		return spell(stored, index), nil
	})
}

// spell returns another spelling of a stored time, or stored itself if that one would lose precision.
func spell(stored string, index int64) string {
	t, err := time.Parse(storedLayout, stored)
	switch t = t.UTC(); {
	case err != nil: // its year does not have four digits
	case index == lastSpelling:
		return t.Format("2006-01-02 15:04:05.000000000-07:00")
	case index == firstSpelling:
		text := t.Format("2006-01-02 15:04:05.999999999")
		if minute, whole := strings.CutSuffix(text, ":00"); whole {
			return strings.TrimSuffix(minute, " 00:00")
		}
		return text
	case 0 <= index && index < int64(len(layouts)):
		text := t.Format(layouts[index])
		if back, err := time.Parse(layouts[index], text); err == nil && back.Equal(t) {
			return text
		}
	}
	return stored
}

// spelling returns the SQL for one spelling of a time argument.
func spelling(arg token, index int) string {
	return fmt.Sprintf(" oneloop_time(%s, %d) ", arg.text, index)
}

// spellings returns the SQL for a list of them all.
func spellings(arg token) string {
	list := make([]string, len(layouts))
	for i := range list {
		list[i] = spelling(arg, i)
	}
	return strings.Join(list, ",")
}
