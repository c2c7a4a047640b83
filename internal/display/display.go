// Package display prepares text and figures for reports that people read.
package display

import (
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Printable replaces control characters with spaces, so that text from another program cannot
// steer a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

// Millis returns d in milliseconds.
func Millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// FromMillis is the inverse of [Millis].
func FromMillis(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

// Int writes n with commas between thousands.
func Int(n int64) string { return humanize.Comma(n) }

// Count writes n and a noun that takes "s" in the plural: "1 task", "1,200 tasks".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Int(int64(n)) + " " + noun
}
