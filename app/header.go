package app

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/oneloop-go/oneloop/app/internal/http1"
)

// SetHeader sets a response header, replacing any of that name. An empty value removes
// it. Control characters in the value become spaces, so it cannot forge another header.
// A Content-Type set here overrides the one that comes with the body.
//
// Content-Length, Transfer-Encoding and Trailer are ignored.
func (c *Ctx) SetHeader(name, value string) {
	if c.req.writable("SetHeader") {
		c.req.conn.res.setHeader(name, value)
	}
}

// AddHeader is [Ctx.SetHeader] for a header that may be repeated.
func (c *Ctx) AddHeader(name, value string) {
	if c.req.writable("AddHeader") {
		c.req.conn.res.addHeader(name, value)
	}
}

// SetCookie adds a cookie to the response. It fails, and sends nothing, if the cookie has
// a character that cookies cannot carry. An empty Path means "/", and no SameSite means
// Lax.
func (c *Ctx) SetCookie(cookie http.Cookie) error {
	if !c.req.writable("SetCookie") {
		return ErrEnded
	}
	if cookie.Path == "" {
		cookie.Path = "/"
	}
	if cookie.SameSite == 0 {
		cookie.SameSite = http.SameSiteLaxMode
	}
	if err := cookie.Valid(); err != nil {
		return fmt.Errorf("app: cookie %q: %w", cookie.Name, err)
	}
	c.req.conn.res.addHeader("Set-Cookie", cookie.String())
	return nil
}

func (res *response) setHeader(name, value string) {
	res.removeHeaders(name)
	res.addHeader(name, value)
}

func (res *response) addHeader(name, value string) {
	if !isToken(name) {
		panic(fmt.Sprintf("app: %q is not a header name", name))
	}
	if value == "" || isOneOf(name, "Content-Length", "Transfer-Encoding", "Trailer") {
		return // the server alone frames a response
	}
	if res.headers == nil {
		res.headers = make([]http1.Header, 0, 4)
	}
	res.headers = append(res.headers, http1.Header{Name: name, Value: headerValue(value)})
}

func (res *response) removeHeaders(names ...string) {
	res.headers = slices.DeleteFunc(res.headers, func(h http1.Header) bool { return isOneOf(h.Name, names...) })
}

func isOneOf(name string, names ...string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return len(n) == len(name) && strings.EqualFold(n, name) })
}

func headerValue(value string) string {
	isControl := func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }
	if !strings.ContainsFunc(value, isControl) {
		return value
	}
	return strings.Map(func(r rune) rune {
		if isControl(r) {
			return ' '
		}
		return r
	}, value)
}

// isToken reports whether s may be a method or a header's name.
func isToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		letter := 'a' <= r|0x20 && r|0x20 <= 'z'
		return !letter && r != '-' && !strings.ContainsRune("0123456789!#$%&'*+.^_`|~", r)
	})
}

func (res *response) header(name string) string {
	for _, h := range res.headers {
		if isOneOf(h.Name, name) {
			return h.Value
		}
	}
	return ""
}
