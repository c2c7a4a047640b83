package workers_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func fetch(t *testing.T, r workers.Request) (*workers.Response, error) {
	return await(t, func(c loop.Context) *loop.Promise[*workers.Response] { return workers.Fetch(c, r) })
}

func TestFetch(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("X-Answer", "yes")
		w.WriteHeader(http.StatusBadGateway)
		fmt.Fprintf(w, "%s %s %s %s %s", r.Method, r.Host, r.URL, r.UserAgent(), body)
	})
	res, err := fetch(t, workers.Request{
		Method: http.MethodPut, URL: url + "/a?b", Body: []byte("text"),
		Header: http.Header{"user-agent": {"test"}, "Host": {"name.test"}},
	})
	must(t, err)
	if res.Status != http.StatusBadGateway || res.Header.Get("X-Answer") != "yes" || string(res.Body) != "PUT name.test /a?b test text" {
		t.Errorf("got %d, %v, %q", res.Status, res.Header, res.Body)
	}
}

func TestFetchReusesConnections(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RemoteAddr) })
	peers := map[string]bool{}
	onLoop(t, func(c *loop.Task) {
		for range 3 {
			res, err := workers.Fetch(c, workers.Request{URL: url}).Await(c)
			must(t, err)
			peers[string(res.Body)] = true
		}
	})
	if len(peers) != 1 {
		t.Errorf("calls came from %v", peers)
	}
}

func TestFetchNeverGivesPartOfABody(t *testing.T) {
	packed := compress(t, strings.Repeat("x", 1001))
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/gzip":
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(packed)
		case "/cut":
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "only this")
		default:
			fmt.Fprint(w, strings.Repeat("x", len(r.URL.RawQuery)+1000))
		}
	})
	for path, want := range map[string]error{"/": nil, "/?1": workers.ErrTooLarge, "/gzip": workers.ErrTooLarge, "/cut": io.ErrUnexpectedEOF} {
		res, err := fetch(t, workers.Request{URL: url + path, Limit: 1000})
		wantErr(t, path, err, want)
		if (res == nil) == (err == nil) {
			t.Errorf("%s: got %v with %v", path, res, err)
		}
	}
}

// silence is a transport whose upstream never answers.
type silence struct{}

func (silence) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, context.Cause(r.Context())
}

func TestFetchTimeoutIncludesTheWaitForAWorker(t *testing.T) {
	inBubble(t, func(t *testing.T, c *loop.Task, pool *workers.Pool) {
		r := workers.Request{URL: "http://upstream.test", Client: &http.Client{Transport: silence{}}, Pool: pool}
		began := time.Now()
		first, second := workers.Fetch(c, r), workers.Fetch(c, r)
		r.Timeout = time.Second
		third := workers.Fetch(c, r)
		synctest.Wait()
		if s := pool.Stats(); s.Queued != 2 {
			t.Errorf("%+v", s)
		}
		expect := func(call *loop.Promise[*workers.Response], after time.Duration) {
			wantErr(t, "call", call.Err(c), context.DeadlineExceeded)
			if took := time.Since(began); took != after {
				t.Errorf("it failed after %v, want %v", took, after)
			}
		}
		expect(third, time.Second)
		expect(first, 30*time.Second)
		expect(second, 30*time.Second)
	})
}

func TestFetchStopsInAStalledBody(t *testing.T) {
	cancels := make(chan context.CancelFunc, 1)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		if r.URL.Path == "/cancel" {
			(<-cancels)()
		}
		<-r.Context().Done()
	})
	_, err := fetch(t, workers.Request{URL: url, Timeout: 50 * time.Millisecond})
	wantErr(t, "timeout", err, context.DeadlineExceeded)
	_, err = await(t, func(c loop.Context) *loop.Promise[*workers.Response] {
		c, cancel := loop.WithCancel(c)
		cancels <- cancel
		return workers.Fetch(c, workers.Request{URL: url + "/cancel"})
	})
	wantErr(t, "cancelled", err, context.Canceled)
}

func TestFetchErrorsHoldNoSecrets(t *testing.T) {
	host := strings.TrimPrefix(serve(t, func(w http.ResponseWriter, r *http.Request) {
		location, ok := map[string]string{"/ring": "/ring?secret", "/invalid": "/%zz?secret"}[r.URL.Path]
		if !ok {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Location", location)
		w.WriteHeader(http.StatusFound)
	}), "http://")
	for url, want := range map[string]string{
		"http://secret:secret@" + host + "/secret?secret#secret": "workers: GET http://" + host + ": ",
		"http://" + host + "/ring?secret":                        "more than 10 redirects",
		"http://" + host + "/invalid?secret":                     "redirected to an invalid URL",
		"http://user:secret/x@" + host:                           "not a valid absolute",
		"secret:secret@" + host:                                  "not a valid absolute",
	} {
		if _, err := fetch(t, workers.Request{URL: url}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}

func TestFetchKeepsSecretsFromOtherOrigins(t *testing.T) {
	handler := func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		fmt.Fprintf(w, "accept=%s key=%s referer=%v", r.Header.Get("Accept"), r.Header.Get("X-Api-Key"), r.Referer() != "")
	}
	here, elsewhere := serve(t, handler), serve(t, handler)
	for to, want := range map[string]string{here: "accept=a key=k referer=true", elsewhere: "accept=a key= referer=false"} {
		res, err := fetch(t, workers.Request{URL: here + "?to=" + to, Header: http.Header{"Accept": {"a"}, "X-Api-Key": {"k"}}})
		must(t, err)
		if string(res.Body) != want {
			t.Errorf("got %q, want %q", res.Body, want)
		}
	}
}

func TestFetchGivesTheRedirectThatWouldMisdirectAWrite(t *testing.T) {
	elsewhere := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("another origin got a %s", r.Method) })
	for _, status := range []int{http.StatusMovedPermanently, http.StatusTemporaryRedirect} {
		url := serve(t, http.RedirectHandler(elsewhere, status).ServeHTTP)
		for _, client := range []*http.Client{nil, {}} {
			res, err := fetch(t, workers.Request{Method: http.MethodPost, URL: url, Body: []byte("secret"), Client: client})
			if must(t, err); res.Status != status || res.Header.Get("Location") != elsewhere {
				t.Errorf("got %d to %q, want %d", res.Status, res.Header.Get("Location"), status)
			}
		}
	}
}
