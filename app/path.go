package app

import (
	"errors"
	"net/url"
	"strings"
	"unicode/utf8"
)

// Paths are split at their slashes first and decoded afterwards, as proxies do, so
// /a%2Fb is one segment.

// wholeServer stands in place of a path in "OPTIONS *", with which proxies probe a server.
const wholeServer = "*"

var errNotAPath = errors.New("the path does not start with a slash")

// checkPath refuses a raw path that would mean different things to different readers.
func checkPath(raw string) error {
	if !strings.HasPrefix(raw, "/") && raw != wholeServer {
		return errNotAPath
	}
	for i := range len(raw) {
		if c := raw[i]; c == '%' || c == '.' || c == 0 || c >= utf8.RuneSelf {
			_, err := decodeSegment(raw)
			return err
		}
	}
	return nil
}

// decodeSegment decodes one segment, or several.
func decodeSegment(raw string) (string, error) {
	text, err := url.PathUnescape(raw)
	switch {
	case err != nil:
		return "", errors.New("the path has a % that starts no escape; write a percent sign as %25")
	case !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0:
		return "", errors.New("the path is not UTF-8 text")
	}
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '/' || r == '\\' }) {
		if part == "." || part == ".." {
			return "", errors.New(`the path has a "." or ".." segment`)
		}
	}
	return text, nil
}

// unescape decodes part of a path that checkPath has passed.
func unescape(raw string) string {
	if strings.IndexByte(raw, '%') < 0 {
		return raw
	}
	text, _ := url.PathUnescape(raw)
	return text
}

// cutSegment splits "/a/b" into "a" and "/b".
func cutSegment(path string) (first, rest string) {
	path = path[1:]
	if i := strings.IndexByte(path, '/'); i >= 0 {
		return path[:i], path[i:]
	}
	return path, ""
}
