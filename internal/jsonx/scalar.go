package jsonx

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// escapes holds what stands for each ASCII byte in a string, and verbatim
// marks the bytes that stand for themselves.
var escapes, verbatim = func() (escapes [utf8.RuneSelf]string, verbatim [256]bool) {
	for c := range byte(utf8.RuneSelf) {
		quoted, _ := appendGeneral(nil, string(rune(c))) // A string always encodes.
		escapes[c] = string(quoted[1 : len(quoted)-1])
		verbatim[c] = len(escapes[c]) == 1
	}
	return escapes, verbatim
}()

func appendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	done := 0
	for i := 0; i < len(s); {
		c := s[i]
		if verbatim[c] {
			i++
			continue
		}
		var escape string
		r, size := utf8.DecodeRuneInString(s[i:])
		switch {
		case c < utf8.RuneSelf:
			escape = escapes[c]
		case r == utf8.RuneError:
			escape = "\ufffd"
		case r == '\u2028':
			escape = `\u2028`
		case r == '\u2029':
			escape = `\u2029`
		}
		if escape != "" {
			dst = append(append(dst, s[done:i]...), escape...)
			done = i + size
		}
		i += size
	}
	return append(append(dst, s[done:]...), '"')
}

func appendFloat(dst []byte, f float64, bits int) (_ []byte, ok bool) {
	// Prices and scores mostly have few decimals. A decimal of at most 15
	// digits that reads back as f is f's shortest form, so no search is needed.
	if abs := math.Abs(f); bits == 64 && abs >= 0.001 && abs < 1e11 {
		if n := int64(abs*1000 + 0.5); float64(n)/1000 == abs {
			if f < 0 {
				dst = append(dst, '-')
			}
			dst = strconv.AppendInt(dst, n/1000, 10)
			if n %= 1000; n != 0 {
				dst = append(dst, '.', '0'+byte(n/100), '0'+byte(n/10%10), '0'+byte(n%10))
				for dst[len(dst)-1] == '0' {
					dst = dst[:len(dst)-1]
				}
			}
			return dst, true
		}
	}
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil, false
	}
	return jsontext.AppendFloat(dst, f, bits), true
}

// plainInteger rewrites a valid JSON number such as 1.50e1 as an integer, "15".
// It works on the digits, so nothing is rounded, and a huge exponent costs nothing.
// The error is strconv.ErrSyntax for a fraction and strconv.ErrRange far past 64 bits.
func plainInteger(number string) (string, error) {
	const maxDigits = 20
	unsigned := strings.TrimPrefix(number, "-")
	mantissa, exponent, _ := strings.Cut(strings.ToLower(unsigned), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	if digits == "" {
		return "0", nil
	}
	zeros, _ := strconv.ParseInt(exponent, 10, 48) // Zero if absent, and clamped if huge.
	zeros += int64(len(padded) - len(digits) - len(fraction))
	switch {
	case zeros < 0:
		return "", strconv.ErrSyntax
	case zeros+int64(len(digits)) > maxDigits:
		return "", strconv.ErrRange
	}
	return number[:len(number)-len(unsigned)] + digits + strings.Repeat("0", int(zeros)), nil
}
