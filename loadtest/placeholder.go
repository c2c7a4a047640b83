package loadtest

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
)

// What routers and API documents write in place of a value. Each captures it.
var (
	// {id}, {{id}} and <int:id> anywhere in the path.
	bracketed = regexp.MustCompile(`(\{[^/]*\}|<[^/]+>)`)
	// :id, :id?, :id.json, [id], [...rest] and *rest as a segment, but not users:search or :smile:.
	patternSegment = regexp.MustCompile(`/(:[\pL_][\pL\d_]*|\[+(?:\.\.\.)?\pL[\w-]*\]+|\*\pL\w*)(?:$|[/.(*+-])`)
	// A name in brackets as a whole value, so that JSON in a query passes.
	patternValue = regexp.MustCompile(`=\$?(\{+[\pL_][\w.-]*\}+|<[\pL_][\w.-]*>)(?:$|&)`)
)

// checkPlaceholders refuses a route's pattern. Many servers would take it for an
// unknown id and answer without doing the work that was to be measured.
func checkPlaceholders(u *url.URL) error {
	path := cmp.Or(u.RawPath, u.EscapedPath()) // as it was typed
	for _, match := range [][]string{
		bracketed.FindStringSubmatch(path), patternSegment.FindStringSubmatch(path), patternValue.FindStringSubmatch(u.RawQuery),
	} {
		if match != nil {
			return fmt.Errorf("%q in the URL is a placeholder; put a real value there, or write %q to send that very text",
				match[1], url.QueryEscape(match[1]))
		}
	}
	return nil
}
