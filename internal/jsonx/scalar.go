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

// appendNumber copies the text of a Number if it is exactly one JSON number.
func appendNumber(dst []byte, number string) (_ []byte, ok bool) {
	dst = append(dst, number...)
	text := jsontext.Value(dst[len(dst)-len(number):])
	return dst, text.Kind() == '0' && strings.TrimSpace(number) == number && text.IsValid()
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
	return appendShortest(dst, f, bits), true
}

// appendShortest writes a finite number as JavaScript does: with an exponent only below 1e-6 and
// from 1e21 up, and with no padding in that exponent.
func appendShortest(dst []byte, f float64, bits int) []byte {
	small, large := 1e-6, 1e21
	if bits == 32 {
		small, large = float64(float32(small)), float64(float32(large))
	}
	if abs := math.Abs(f); abs == 0 || small <= abs && abs < large {
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, bits)
	if last := len(dst) - 1; string(dst[last-3:last]) == "e-0" {
		return append(dst[:last-1], dst[last])
	}
	return dst
}
