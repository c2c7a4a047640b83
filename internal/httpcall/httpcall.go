// Package httpcall is what buffered and streamed HTTP calls share: a client, its rule for
// redirects, and errors that never show a URL's credentials, path or query.
package httpcall

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Origin checks a URL, and returns its scheme and host, which are fit for an error's text.
func Origin(rawURL string) (string, error) {
	u, err := url.Parse(rawURL) // Its own error would quote the URL.
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", errors.New("the URL is not a valid absolute http or https URL")
	}
	return u.Scheme + "://" + u.Host, nil
}

// CopyHeader returns a copy with canonical names, so that net/http sees a "user-agent".
func CopyHeader(from http.Header) http.Header {
	header := http.Header{}
	for name, values := range from {
		for _, value := range values {
			header.Add(name, value)
		}
	}
	return header
}

// Do blocks until the response's headers have come. The transport may read header and body
// even after that, so nothing may change them.
func Do(ctx context.Context, client *http.Client, method, rawURL string, header http.Header, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, rawURL, bytes.NewReader(body))
	if err != nil {
		return nil, withoutURL(err)
	}
	req.Header, req.Host = header, cmp.Or(header.Get("Host"), req.Host)
	res, err := client.Do(req)
	if err != nil {
		return nil, withoutURL(err)
	}
	return res, nil
}

// withoutURL removes the two places where net/http puts a URL in an error.
func withoutURL(err error) error {
	for {
		e, ok := errors.AsType[*url.Error](err)
		if !ok {
			break
		}
		err = e.Err
	}
	if strings.HasPrefix(err.Error(), "failed to parse Location header") {
		return errors.New("redirected to an invalid URL")
	}
	return err
}

// Key finds the [Client] among a loop's resources.
type Key struct{}

// Client is a loop's HTTP client, whose idle connections close with the loop.
type Client struct{ *http.Client }

// NewClient returns a client that keeps connections alive and follows redirects with care.
func NewClient() Client {
	const idlePerHost = 64 // one for each worker of the default I/O pool
	return Client{&http.Client{
		CheckRedirect: checkRedirect,
		Transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			ForceAttemptHTTP2:      true,
			MaxIdleConns:           4 * idlePerHost,
			MaxIdleConnsPerHost:    idlePerHost,
			IdleConnTimeout:        90 * time.Second,
			TLSHandshakeTimeout:    10 * time.Second,
			MaxResponseHeaderBytes: 1 << 20,
		},
	}}
}

// Close closes the idle connections.
func (c Client) Close(context.Context) error {
	c.CloseIdleConnections()
	return nil
}

var harmlessHeaders = []string{"Accept", "Accept-Encoding", "Accept-Language", "Content-Encoding", "Content-Type", "Range", "User-Agent"}

// checkRedirect keeps secrets from other origins. On its own, net/http would pass on
// an X-Api-Key, and the previous URL's query as the Referer.
func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > 10 {
		return errors.New("more than 10 redirects")
	}
	elsewhere := func(r *http.Request) bool { return r.URL.Scheme != req.URL.Scheme || r.URL.Host != req.URL.Host }
	if slices.ContainsFunc(via, elsewhere) {
		maps.DeleteFunc(req.Header, func(name string, _ []string) bool { return !slices.Contains(harmlessHeaders, name) })
	}
	return nil
}
