package sqldb

import (
	"regexp"
	"strings"
)

var returning = regexp.MustCompile(`(?i)\breturning\b`)

// MayWrite guesses whether a query that gives rows also changes some.
func MayWrite(query string) bool {
	const verb = "select"
	query = strings.TrimSpace(query)
	return !strings.EqualFold(query[:min(len(query), len(verb))], verb) && returning.MatchString(query)
}
