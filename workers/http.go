package workers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

// Request describes an HTTP call. Only URL is required.
type Request struct {
	Method string // Empty means GET.
	URL    string
	Header http.Header // Copied by Fetch.
	Body   []byte      // Borrowed: do not change it until the promise has settled.

	// Timeout runs from the call of Fetch to the last byte of the response, and then
	// fails it with context.DeadlineExceeded. Zero means 30 seconds.
	Timeout time.Duration
	// Limit is the largest response body, after decompression; a larger one fails with
	// ErrTooLarge. Zero means DefaultLimit.
	Limit int64
	// Client makes the call. Nil means the loop's own, which keeps connections alive,
	// obeys HTTP_PROXY and its kin, and follows up to 10 redirects. Of Header, only
	// Accept, Content-Type, User-Agent and the like follow one to another origin.
	Client *http.Client
	// Pool runs the call. Nil means the I/O pool.
	Pool *Pool
}

// Response is a complete answer, which is the caller's to keep.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Fetch makes an HTTP call off the loop and reads the whole answer. Any status, 500
// included, is a Response and not an error. An error names the method and the host,
// but never the URL's credentials, path or query. Loop only.
func Fetch(c loop.Context, r Request) *loop.Promise[*Response] {
	loop.MustHold(c, "workers.Fetch")
	r.Method = cmp.Or(r.Method, http.MethodGet)
	r.Timeout = cmp.Or(r.Timeout, 30*time.Second)
	if r.Client == nil {
		r.Client = loop.Resource(loop.Of(c), clientKey{}, newClient).Client
	}
	header := http.Header{}
	for name, values := range r.Header {
		for _, value := range values {
			header.Add(name, value) // Canonical, so that net/http sees "user-agent".
		}
	}
	r.Header = header

	// The parser's own error would quote the URL.
	u, err := url.Parse(r.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return loop.Reject[*Response](c, errors.New("workers: fetch: the URL is not a valid absolute http or https URL"))
	}

	promise, ctx, settle := loop.Offload[*Response](c)
	ctx, cancel := context.WithTimeoutCause(ctx, r.Timeout,
		fmt.Errorf("no complete answer in %v: %w", r.Timeout, context.DeadlineExceeded))
	queue(ctx, c, cmp.Or(r.Pool, Of(loop.Of(c)).IO), r.send, func(response *Response, err error) {
		cancel()
		if err != nil {
			err = fmt.Errorf("workers: %s %s://%s: %w", r.Method, u.Scheme, u.Host, err)
		}
		settle(response, err)
	})
	return promise
}

func (r Request) send(ctx context.Context) (*Response, error) {
	// The transport may go on reading a body after the call has ended, so it gets a copy.
	req, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(bytes.Clone(r.Body)))
	if err != nil {
		return nil, withoutURL(err)
	}
	req.Header, req.Host = r.Header, cmp.Or(r.Header.Get("Host"), req.Host)
	res, err := r.Client.Do(req)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer res.Body.Close()
	body, err := readAll(ctx, res.Body, 0, r.Limit) // A declared length earns no memory.
	if err != nil {
		return nil, err
	}
	return &Response{Status: res.StatusCode, Header: res.Header, Body: body}, nil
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

type clientKey struct{}

// client is a loop's HTTP client, whose idle connections close with the loop.
type client struct{ *http.Client }

func newClient() client {
	return client{&http.Client{
		CheckRedirect: checkRedirect,
		Transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			ForceAttemptHTTP2:      true,
			MaxIdleConns:           4 * defaultIOWorkers,
			MaxIdleConnsPerHost:    defaultIOWorkers,
			IdleConnTimeout:        90 * time.Second,
			TLSHandshakeTimeout:    10 * time.Second,
			MaxResponseHeaderBytes: 1 << 20,
		},
	}}
}

func (c client) Close(context.Context) error {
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
