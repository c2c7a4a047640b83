package app

import (
	"crypto/tls"
	"fmt"
	"iter"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/valyala/fasthttp"
)

// A head is a request's line and headers, copied out of fasthttp's recycled buffers in
// one piece and parsed only when asked. It never changes. What Ctx returns from it is
// copied again, so that a kept word does not keep the cookies alive.
type head struct {
	method            string
	text              string // path, query and header lines, end to end
	pathEnd, queryEnd int32
}

func copyHead(req *fasthttp.Request) head {
	uri := req.URI()
	path, query, lines := uri.PathOriginal(), uri.QueryString(), req.Header.RawHeaders()
	if len(path) == 0 { // as in "GET http://host?query"
		path = uri.Path()
	}
	return head{
		method:   methodName(req.Header.Method()),
		text:     string(path) + string(query) + string(lines),
		pathEnd:  int32(len(path)),
		queryEnd: int32(len(path) + len(query)),
	}
}

func methodName(method []byte) string {
	for _, common := range [...]string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if string(method) == common {
			return common
		}
	}
	return string(method)
}

// A version is the two digits of "HTTP/1.1". It is zero if the request line could not be read.
type version [2]byte

func versionOf(h *fasthttp.RequestHeader) version {
	proto := h.Protocol() // fasthttp has checked its form
	return version{proto[5], proto[7]}
}

func (h *head) rawPath() string  { return h.text[:h.pathEnd] }
func (h *head) rawQuery() string { return h.text[h.pathEnd:h.queryEnd] }

func (h *head) headers() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for rest := h.text[h.queryEnd:]; rest != ""; {
			var line string
			line, rest, _ = strings.Cut(rest, "\n")
			name, value, ok := strings.Cut(line, ":")
			value = trimBlanks(value)
			if folded := foldedLines(rest); folded != "" {
				value = unfold(value, folded)
				rest = rest[len(folded):]
			}
			if ok && !yield(name, value) {
				return
			}
		}
	}
}

// foldedLines returns the lines at the start of text that continue the one before.
func foldedLines(text string) string {
	rest := text
	for rest != "" && (rest[0] == ' ' || rest[0] == '\t') {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	return text[:len(text)-len(rest)]
}

// unfold puts one space in place of each line break and the blanks around it.
func unfold(first, folded string) string {
	lines := []string{first}
	for line := range strings.Lines(folded) {
		lines = append(lines, strings.Trim(line, " \t\r\n"))
	}
	return trimBlanks(strings.Join(lines, " "))
}

func trimBlanks(s string) string { return strings.Trim(s, " \t\r") }

func (h *head) header(name string) string {
	for n, value := range h.headers() {
		if len(n) == len(name) && strings.EqualFold(n, name) {
			return value
		}
	}
	return ""
}

// Method returns the request's method.
func (c *Ctx) Method() string { return c.req.method }

// Proto returns the request's version of HTTP, such as "HTTP/1.1", or "" if it was not HTTP.
func (c *Ctx) Proto() string {
	switch v := c.req.version; v {
	case version{}:
		return ""
	case version{'1', '1'}:
		return "HTTP/1.1"
	default:
		return fmt.Sprintf("HTTP/%c.%c", v[0], v[1])
	}
}

// Path returns the path as it was sent, percent-escapes included, without the query.
func (c *Ctx) Path() string { return strings.Clone(c.req.rawPath()) }

// Param returns a path parameter, decoded. It is UTF-8 text with no "." or ".." segment,
// but may have slashes in it. Param panics if the route has no such parameter, except
// on a request that matched no route.
func (c *Ctx) Param(name string) string {
	p := c.req.route.pattern
	i := p.index(name)
	switch {
	case p == nil:
		return ""
	case i < 0:
		panic(fmt.Sprintf("app: route %q has no parameter %q", c.Route(), name))
	}
	path := c.req.rawPath()
	for range i {
		_, path = cutSegment(path)
	}
	value := path[1:]
	if p[i].kind == parameter {
		value, _ = cutSegment(path)
	}
	return strings.Clone(unescape(value))
}

// RawQuery returns the query as it was sent, without the question mark.
func (c *Ctx) RawQuery() string { return strings.Clone(c.req.rawQuery()) }

// Query returns the first value of a query parameter, or "".
func (c *Ctx) Query(name string) string {
	for n, value := range pairs(c.req.rawQuery()) {
		if n == name {
			return strings.Clone(value)
		}
	}
	return ""
}

// QueryValues returns every query parameter.
func (c *Ctx) QueryValues() url.Values {
	values := url.Values{}
	for name, value := range pairs(c.RawQuery()) {
		values.Add(name, value)
	}
	return values
}

// pairs decodes a query or a form as browsers do: a semicolon, or a % that starts no
// escape, stands for itself. Package url would drop the whole pair.
func pairs(encoded string) iter.Seq2[string, string] {
	decode := func(s string) string {
		if !strings.ContainsAny(s, "%+") {
			return s
		}
		// Left to itself, fasthttp keeps a plus that follows a stray % near the end.
		return string(fasthttp.AppendUnquotedArg(nil, []byte(strings.ReplaceAll(s, "+", " "))))
	}
	return func(yield func(name, value string) bool) {
		for pair := range strings.SplitSeq(encoded, "&") {
			name, value, _ := strings.Cut(pair, "=")
			if pair != "" && !yield(decode(name), decode(value)) {
				return
			}
		}
	}
}

// Header returns the first value of a request header, or "". The name's case does not
// matter.
func (c *Ctx) Header(name string) string { return strings.Clone(c.req.header(name)) }

// HeaderValues returns the value of each line of a request header that may be repeated, in the
// order in which they were sent.
func (c *Ctx) HeaderValues(name string) (values []string) {
	for n, value := range c.req.headers() {
		if isOneOf(n, name) {
			values = append(values, strings.Clone(value))
		}
	}
	return values
}

// Headers returns every request header.
func (c *Ctx) Headers() http.Header {
	all := http.Header{}
	for name, value := range c.req.headers() {
		all.Add(strings.Clone(name), strings.Clone(value))
	}
	return all
}

// Cookie returns the value of a cookie, without any quotes around it, or "".
func (c *Ctx) Cookie(name string) string {
	for header, line := range c.req.headers() {
		if !strings.EqualFold(header, "Cookie") {
			continue
		}
		// Package http would drop the cookies with JSON or accents that browsers send.
		for cookie := range strings.SplitSeq(line, ";") {
			if n, value, named := strings.Cut(cookie, "="); named && trimBlanks(n) == name {
				value = trimBlanks(value)
				if last := len(value) - 1; last > 0 && value[0] == '"' && value[last] == '"' {
					value = value[1:last]
				}
				return strings.Clone(value)
			}
		}
	}
	return ""
}

// RemoteAddr returns the other end of the connection, which behind a proxy is the
// proxy. It is the zero value if the connection is not over IP.
func (c *Ctx) RemoteAddr() netip.AddrPort { return c.req.conn.peer }

// TLS reports whether the connection is encrypted.
func (c *Ctx) TLS() bool { return c.req.conn.secure() != nil }

// TLSState describes the connection's encryption, such as the client's certificates, or is nil.
func (c *Ctx) TLSState() *tls.ConnectionState {
	if secure := c.req.conn.secure(); secure != nil {
		return new(secure.ConnectionState())
	}
	return nil
}

// LocalAddr returns the server's end of the connection.
func (c *Ctx) LocalAddr() net.Addr { return c.req.conn.socket.LocalAddr() }
