// Package accept reads the Accept and Accept-Encoding headers.
package accept

import (
	"strconv"
	"strings"
)

// Best returns the index of the media type that header likes best, the first of equals, or -1 if
// it allows none. An empty header allows all.
func Best(header string, offers []string) int {
	if strings.TrimSpace(header) == "" {
		header = "*/*"
	}
	best, bestQuality, bestPrecision := -1, 0.0, 0
	for i, offer := range offers {
		family, _, _ := strings.Cut(offer, "/")
		q, precision := quality(header, "*/*", family+"/*", offer)
		if q > bestQuality || q == bestQuality && best >= 0 && precision > bestPrecision {
			best, bestQuality, bestPrecision = i, q, precision
		}
	}
	return best
}

// Gzip reports whether an Accept-Encoding header allows gzip.
func Gzip(header string) bool {
	q, _ := quality(header, "*", "x-gzip", "gzip")
	return q > 0
}

// quality returns the weight that header gives to the last of names that it lists, and the
// position of that name from 1.
func quality(header string, names ...string) (q float64, precision int) {
	for item := range strings.SplitSeq(header, ",") {
		name, params, _ := strings.Cut(item, ";")
		for i := precision; i < len(names); i++ {
			if strings.EqualFold(strings.TrimSpace(name), names[i]) {
				q, precision = weight(params), i+1
			}
		}
	}
	return q, precision
}

func weight(params string) float64 {
	for param := range strings.SplitSeq(params, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(param), "="); strings.EqualFold(name, "q") {
			if q, err := strconv.ParseFloat(value, 64); err == nil && 0 <= q && q <= 1 {
				return q
			}
		}
	}
	return 1
}
