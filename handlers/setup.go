package handlers

import (
	"fmt"
	"strings"
	"unicode"
)

// require panics on a mistake in setting up.
func require(ok bool, format string, args ...any) {
	if !ok {
		panic("handlers: " + fmt.Sprintf(format, args...))
	}
}

// items splits lists at their commas and blanks.
func items(lists ...string) []string {
	return strings.FieldsFunc(strings.Join(lists, ","), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
