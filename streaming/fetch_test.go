package streaming_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
)

func upstreamURL(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestFetchFollowsARedirectWithoutItsSecrets(t *testing.T) {
	elsewhere := upstreamURL(t, func(w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("X-Api-Key"); key != "" {
			t.Errorf("another origin got the key %q", key)
		}
		w.Header().Set("Content-Type", "text/plain")
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = io.WriteString(w, gzipText(guestLines))
	})
	url := upstreamURL(t, http.RedirectHandler(elsewhere+"/a.jsonl.gz", http.StatusFound).ServeHTTP)
	in := streaming.Fetch(workers.Request{URL: url, Header: http.Header{"x-api-key": {"secret"}, "accept-encoding": {"gzip"}}})
	for range 2 {
		if got, err := guestsIn(t, in); err != nil || !reflect.DeepEqual(got, twoGuests) {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

func TestFetchFailsDiscreetly(t *testing.T) {
	url := upstreamURL(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/secret/missing":
			w.WriteHeader(http.StatusNotFound)
		case "/secret/cut":
			w.Header().Set("Content-Length", "100")
		case "/secret/brotli":
			w.Header().Set("Content-Encoding", "br")
		case "/secret/dropped":
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, "0123456789A")
	})
	for url, want := range map[string]string{
		url + "/secret/missing": "404 Not Found",
		url + "/secret/cut":     "unexpected EOF",
		url + "/secret/brotli":  `Content-Encoding "br"`,
		url + "/secret/dropped": "GET " + url,
		"/secret":               "not a valid absolute",
	} {
		_, err := render(t, streaming.Raw(streaming.Fetch(workers.Request{URL: url + "?secret"})))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
		if status, ok := errors.AsType[*streaming.StatusError](err); (ok && status.Status == 404) != strings.HasSuffix(url, "missing") {
			t.Errorf("%s: got %#v", url, err)
		}
	}
	for limit, want := range map[int64]error{10: workers.ErrTooLarge, 11: nil} {
		if _, err := render(t, streaming.Raw(streaming.Fetch(workers.Request{URL: url, Limit: limit}))); !errors.Is(err, want) {
			t.Errorf("limit %d: got %v", limit, err)
		}
	}
}

// pausing is an upstream that waits before its headers, and then before each byte.
type pausing []time.Duration

func (p pausing) RoundTrip(r *http.Request) (*http.Response, error) {
	body := readFunc(func(b []byte) (int, error) {
		if len(p) == 0 {
			return 0, io.EOF
		}
		select {
		case <-time.After(p[0]):
			p = p[1:]
			return copy(b, "x"), nil
		case <-r.Context().Done():
			return 0, r.Context().Err()
		}
	})
	if _, err := body(nil); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
}

func TestFetchTimesEachPauseAndNotTheWhole(t *testing.T) {
	const short, long = 29 * time.Second, 31 * time.Second
	for _, c := range []struct {
		pauses pausing
		want   string
		err    error
	}{
		{pausing{short, short, short, short}, "xxx", nil},
		{pausing{long}, "", context.DeadlineExceeded},
		{pausing{0, 0, long}, "x", context.DeadlineExceeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			in := streaming.Fetch(workers.Request{URL: "http://upstream.test", Client: &http.Client{Transport: c.pauses}})
			if got, err := render(t, streaming.Raw(in)); got != c.want || !errors.Is(err, c.err) {
				t.Errorf("%v: got %q, %v", c.pauses, got, err)
			}
		})
	}
}

func TestFetchHangsUpWhenItsReaderLeaves(t *testing.T) {
	left := make(chan struct{})
	url := upstreamURL(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "first")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		close(left)
	})
	whileOpen(t, streaming.Raw(streaming.Fetch(workers.Request{URL: url})), func(s *streaming.Stream) {
		s.Close()
		<-left
	})
}

func TestFetchFailsOnARedirectThatWouldMisdirectAWrite(t *testing.T) {
	elsewhere := upstreamURL(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("another origin got a %s", r.Method) })
	for _, status := range []int{http.StatusMovedPermanently, http.StatusTemporaryRedirect} {
		url := upstreamURL(t, http.RedirectHandler(elsewhere, status).ServeHTTP)
		_, err := render(t, streaming.Raw(streaming.Fetch(workers.Request{Method: http.MethodPost, URL: url, Body: []byte("secret")})))
		if got, ok := errors.AsType[*streaming.StatusError](err); !ok || got.Status != status {
			t.Errorf("got %v, want %d", err, status)
		}
	}
}
