package handlers

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oneloop-go/oneloop/app"
)

// CORSOptions says which other sites' pages may call the app. The zero value allows none. An entry
// of any list may itself be a list with commas, as an environment variable would hold it.
type CORSOptions struct {
	// Origins are such as "https://app.example.com", "https://*.example.com" for every
	// subdomain, or "*" for every site.
	Origins []string
	// Credentials lets those pages send cookies. It cannot be combined with "*".
	Credentials bool
	// Methods that they may use. Empty means GET, HEAD, POST, PUT, PATCH and DELETE.
	Methods []string
	// Headers that they may send. Empty means any.
	Headers []string
	// Expose lists response headers that they may read, besides Content-Disposition, ETag,
	// Location, Retry-After, WWW-Authenticate and X-Request-Id.
	Expose []string
	// MaxAge is how long a browser may keep a preflight's answer. Zero means 10 minutes.
	MaxAge time.Duration
}

var errCORSOnLoop = errors.New("handlers: add CORS with UseOffLoop; with Use it would miss preflights and refusals")

// CORS answers preflights, and lets the allowed origins read every response, errors included. Add
// it with UseOffLoop, ahead of anything that refuses requests; on the loop it fails each request
// with an error that says so. It panics on an origin that no browser would send.
//
// A preflight needs no turn and no authentication. One that is not allowed gets a 403 that names the
// origin, method or header. Letter case, a trailing slash and a default port make no difference to an
// origin. Unless the origin is "*", responses have "Vary: Origin".
func CORS(opts CORSOptions) app.Middleware {
	p := newCORSPolicy(opts)
	return func(next app.Handler) app.Handler {
		return func(c *app.Ctx) error {
			if c.App().Loop().Held() {
				return errCORSOnLoop
			}
			origin := c.Header("Origin")
			allowed := p.allow(origin)
			var err error
			if c.Method() == http.MethodOptions && origin != "" && c.Header("Access-Control-Request-Method") != "" {
				if err = p.preflight(c, origin, allowed); err != nil {
					allowed = ""
				}
			} else if err = next(c); allowed != "" {
				c.AddHeader("Access-Control-Expose-Headers", p.expose)
			}
			if !p.everyone {
				c.AddHeader("Vary", "Origin") // also without one, or a cache would serve this answer to all
			}
			if allowed != "" {
				c.SetHeader("Access-Control-Allow-Origin", allowed)
				if opts.Credentials {
					c.SetHeader("Access-Control-Allow-Credentials", "true")
				}
			}
			return err
		}
	}
}

type corsPolicy struct {
	everyone                  bool
	origins, methods, headers []string
	expose, maxAge            string
}

// originSyntax matches an origin in lower case, whose host may start with a wildcard.
var originSyntax = regexp.MustCompile(`^[a-z][a-z0-9+.-]*://((\*\.)?[a-z0-9_.-]+|\[[0-9a-f:]+\])(:\d+)?$`)

func newCORSPolicy(opts CORSOptions) *corsPolicy {
	require(opts.MaxAge >= 0, "CORS: MaxAge is %v, and must not be negative", opts.MaxAge)
	exposed := items("Content-Disposition, ETag, Location, Retry-After, WWW-Authenticate, X-Request-Id")
	p := &corsPolicy{
		methods: items(strings.ToUpper(cmp.Or(strings.Join(opts.Methods, ","), "GET, HEAD, POST, PUT, PATCH, DELETE"))),
		headers: items(strings.ToLower(strings.Join(opts.Headers, ","))),
		expose:  strings.Join(append(exposed, items(opts.Expose...)...), ", "),
		maxAge:  strconv.Itoa(int(cmp.Or(opts.MaxAge, 10*time.Minute).Seconds())),
	}
	for _, typed := range items(opts.Origins...) {
		if typed == "*" {
			require(!opts.Credentials, `CORS: the origin "*" with Credentials would let every site act as your users; list the origins`)
			p.everyone = true
			continue
		}
		origin := strings.TrimRight(strings.ToLower(typed), "/")
		require(originSyntax.MatchString(origin),
			"CORS: the origin %q must be a scheme and an ASCII host with no path, such as https://app.example.com", typed)
		if strings.HasPrefix(origin, "https:") {
			origin = strings.TrimSuffix(origin, ":443")
		} else if strings.HasPrefix(origin, "http:") {
			origin = strings.TrimSuffix(origin, ":80")
		}
		p.origins = append(p.origins, origin)
	}
	return p
}

// allow returns the Access-Control-Allow-Origin for an origin, or "".
func (p *corsPolicy) allow(origin string) string {
	if p.everyone {
		return "*"
	}
	for _, allowed := range p.origins {
		scheme, domain, wild := strings.Cut(allowed, "*")
		if !wild && origin == allowed ||
			wild && strings.HasPrefix(origin, scheme) && strings.HasSuffix(origin, domain) && originSyntax.MatchString(origin) {
			return origin
		}
	}
	return ""
}

func (p *corsPolicy) preflight(c *app.Ctx, origin, allowed string) error {
	c.AddHeader("Vary", "Access-Control-Request-Method, Access-Control-Request-Headers")
	listed := func(list []string, item string) bool {
		return slices.Contains(list, item) || slices.Contains(list, "*")
	}
	method := c.Header("Access-Control-Request-Method")
	headers := items(c.HeaderValues("Access-Control-Request-Headers")...)
	if allowed == "" {
		return app.Errorf(http.StatusForbidden, "the origin %.100q may not call this server", origin)
	}
	if !listed(p.methods, strings.ToUpper(method)) {
		return app.Errorf(http.StatusForbidden, "other origins may not use the method %.40q", method)
	}
	for _, name := range headers {
		if len(p.headers) > 0 && !listed(p.headers, strings.ToLower(name)) {
			return app.Errorf(http.StatusForbidden, "other origins may not send the header %.60q", name)
		}
	}
	c.SetHeader("Access-Control-Allow-Methods", method)
	c.SetHeader("Access-Control-Allow-Headers", strings.Join(headers, ", "))
	c.SetHeader("Access-Control-Max-Age", p.maxAge)
	return c.Status(http.StatusNoContent)
}
