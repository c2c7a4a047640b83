package httpcall

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

var harmlessHeaders = []string{"Accept", "Accept-Encoding", "Accept-Language", "Content-Encoding", "Content-Type", "Range", "User-Agent"}

// checkRedirect keeps a request's meaning, and keeps its secrets from other origins. On its own,
// net/http would turn a POST into a GET, send a body anywhere, and pass on an X-Api-Key, and the
// previous URL's query as the Referer.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if !mayFollow(via[len(via)-1], next) {
		return http.ErrUseLastResponse
	}
	if len(via) > 10 {
		return errors.New("more than 10 redirects")
	}
	if slices.ContainsFunc(via, func(r *http.Request) bool { return !sameOrigin(r.URL, next.URL) }) {
		maps.DeleteFunc(next.Header, func(name string, _ []string) bool { return !slices.Contains(harmlessHeaders, name) })
		next.Host = "" // net/http keeps the caller's for a Location such as //other.example
	}
	return nil
}

func mayFollow(last, next *http.Request) bool {
	if last.URL.Scheme == "https" && next.URL.Scheme != "https" {
		return false
	}
	if (last.Method == http.MethodGet || last.Method == http.MethodHead) && last.ContentLength == 0 {
		return true
	}
	switch next.Response.StatusCode {
	case http.StatusSeeOther: // the request has been carried out, and its result is there
		return true
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return sameOrigin(last.URL, next.URL)
	default:
		return false
	}
}

func sameOrigin(a, b *url.URL) bool {
	usual := "80"
	if a.Scheme == "https" {
		usual = "443"
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && cmp.Or(a.Port(), usual) == cmp.Or(b.Port(), usual)
}
