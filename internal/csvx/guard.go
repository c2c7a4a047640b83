package csvx

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// guard goes before text that a spreadsheet would otherwise run.
const guard = "'"

// needsGuard looks past any guards that text starts with. So '=1 gets a second, and taking one
// away on the way in always gives the text that was written.
func needsGuard(text string) bool {
	return isFormula(strings.TrimLeft(text, guard)) && !isNegative(text)
}

func unguard(text string) string {
	if strings.HasPrefix(text, guard) && needsGuard(text) {
		return text[len(guard):]
	}
	return text
}

func isFormula(text string) bool {
	for i, r := range text {
		switch r {
		case '=', '+', '-', '@', '＝', '＋', '－', '＠':
			return true
		case '\t', '\r', '\n':
			if i == 0 {
				return true
			}
		}
		if r > ' ' && r < utf8.RuneSelf || !unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Cf) {
			break
		}
	}
	return false
}

// isNegative reports whether text is a plain negative number, as a database gives a decimal.
func isNegative(text string) bool {
	text, minus := strings.CutPrefix(text, "-")
	whole, fraction, point := strings.Cut(text, ".")
	return minus && isDigits(whole) && (!point || isDigits(fraction))
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return text != ""
}
