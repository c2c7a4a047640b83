package inspector

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/oneloop-go/oneloop/app"
)

// localOnly is the guard of an inspector that has no [Options.Auth].
func localOnly(next app.Handler) app.Handler {
	return func(c *app.Ctx) error {
		if why := notLocal(c); why != "" {
			return app.Errorf(http.StatusForbidden, "without an auth check the inspector answers only local clients, and %s", why)
		}
		return next(c)
	}
}

// notLocal says why a request is not known to come from this machine, or returns "".
func notLocal(c *app.Ctx) string {
	switch {
	case !c.RemoteAddr().Addr().IsLoopback():
		return "this connection is not from a loopback address"
	case relayed(c.Headers()):
		return "this request has the headers of a proxy"
	case c.Proto() != "HTTP/1.1": // a bare nginx proxy_pass leaves no other mark
		return "this request is HTTP/1.0, as a proxy's is"
	case !namesLoopback(c.Header("Host")): // any site can point its own name at 127.0.0.1
		return "this request's host is neither localhost nor a loopback address"
	case crossSite(c):
		return "this request came from another site; enter the address in the browser yourself"
	}
	return ""
}

func relayed(header http.Header) bool {
	for name := range header {
		if name == "Forwarded" || name == "Via" || name == "X-Real-Ip" || strings.HasPrefix(name, "X-Forwarded-") {
			return true
		}
	}
	return false
}

func namesLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	addr, _ := netip.ParseAddr(name)
	return addr.IsLoopback() || strings.EqualFold(name, "localhost")
}

// crossSite judges every request as a POST, since package http lets any GET through.
func crossSite(c *app.Ctx) bool {
	request := &http.Request{Method: http.MethodPost, URL: new(url.URL), Host: c.Header("Host"), Header: c.Headers()}
	return new(http.CrossOriginProtection).Check(request) != nil
}

// sameSite guards what changes state. An auth check is not enough for that, since a browser adds
// its user's credentials to a request that another site has made.
func sameSite(next app.Handler) app.Handler {
	return func(c *app.Ctx) error {
		if crossSite(c) {
			return app.Errorf(http.StatusForbidden, "another site may not control the inspector")
		}
		return next(c)
	}
}

// private keeps answers out of caches and out of other sites' pages.
func private(next app.Handler) app.Handler {
	return func(c *app.Ctx) error {
		c.SetHeader("Cache-Control", "no-store")
		c.SetHeader("X-Content-Type-Options", "nosniff")
		c.SetHeader("Cross-Origin-Resource-Policy", "same-origin")
		return next(c)
	}
}
