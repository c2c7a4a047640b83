package handlers_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/pprof"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
)

func mounted(t *testing.T, handler http.HandlerFunc, opts ...app.RouteOption) *apptest.Client {
	a := quietApp()
	handlers.Mount(a, "/", handler, opts...)
	return apptest.Start(t, a)
}

func TestMountCarriesRequestAndResponse(t *testing.T) {
	kept := make(chan *http.Request, 2)
	a := quietApp()
	handlers.Mount(a.Group("/{team}"), "POST /old/", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kept <- r
		w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
		w.WriteHeader(http.StatusEarlyHints)
		w.WriteHeader(http.StatusCreated)
		w.Header().Set("Late", "yes")
		_, _ = io.Copy(w, r.Body)
	}), app.MaxBody(10))
	client := apptest.Start(t, a)

	res := client.WithHeader("Name", "alice").Post("/red/old/a%2Fb?q=1", "<html>")
	if want(t, res, 201, "Set-Cookie", "a=1, b=2", "Late", "", "Content-Type", "text/html; charset=utf-8"); res.Body != "<html>" {
		t.Error(res)
	}
	want(t, client.WithHeader("Name", "bobby").Post("/big/old/c%2Fd?q=2", nil), 201)
	want(t, client.Post("/red/old/", "eleven bytes"), 413)
	want(t, client.Post("/red/old/", io.MultiReader(strings.NewReader("more than ten, in chunks"))), 413)
	r := <-kept
	got := fmt.Sprintln(r.Method, r.Host, r.URL, r.URL.Path, r.Header["Name"], r.PathValue("team"), r.ContentLength, r.Context().Err())
	if got != "POST app.test /red/old/a%2Fb?q=1 /red/old/a/b [alice] red 6 context canceled\n" {
		t.Error(got)
	}
}

func TestMountServesContent(t *testing.T) {
	client := mounted(t, func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "a.html", time.Time{}, strings.NewReader(prose))
	})
	res := client.WithHeader("Range", "bytes=1-").Get("/")
	if want(t, res, 206, "Content-Length", "99999", "Content-Type", "text/html; charset=utf-8"); res.Body != prose[1:] {
		t.Error(res)
	}
	want(t, client.Do("HEAD", "/", nil), 200, "Content-Length", "100000")
}

func TestMountFailures(t *testing.T) {
	for name, fail := range map[string]func(http.ResponseWriter){
		"panic":  func(http.ResponseWriter) { panic("boom") },
		"abort":  func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		"Goexit": func(http.ResponseWriter) { runtime.Goexit() },
		"short":  func(http.ResponseWriter) {},
	} {
		t.Run(name, func(t *testing.T) {
			client := mounted(t, func(w http.ResponseWriter, r *http.Request) {
				if name == "short" {
					w.Header().Set("Content-Length", "100")
				}
				if fmt.Fprint(w, "part"); r.URL.Path == "/late" {
					w.(http.Flusher).Flush()
				}
				fail(w)
			})
			want(t, client.Get("/early"), 500, "Content-Type", "application/problem+json")
			res := open(t.Context(), t, client, "/late")
			defer res.Body.Close()
			if body, err := io.ReadAll(res.Body); err == nil || string(body) != "part" {
				t.Errorf("got %q, %v; want a cut", body, err)
			}
		})
	}
}

func TestMountCancelsOnDisconnectAndTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		causes := make(chan error, 1)
		client := mounted(t, func(_ http.ResponseWriter, r *http.Request) {
			<-r.Context().Done()
			causes <- context.Cause(r.Context())
		}, app.OffLoop(handlers.Timeout(time.Minute)))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		req, _ := http.NewRequestWithContext(ctx, http.MethodPost, apptest.BaseURL, strings.NewReader("x"))
		if res, err := client.HTTP.Do(req); err == nil {
			res.Body.Close()
			t.Error(res.Status)
		}
		if cause := <-causes; !errors.Is(cause, app.ErrClientGone) {
			t.Error(cause)
		}
		want(t, client.Get("/"), 504)
	})
}

func TestMountStreamsEventsPastATimeoutUntilShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := mounted(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			w.(http.Flusher).Flush()
			time.Sleep(time.Minute)
			fmt.Fprintf(w, "data: %v\n\n", r.Context().Err())
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}, app.OffLoop(handlers.Timeout(time.Second)))
		res := open(t.Context(), t, client, "/")
		defer res.Body.Close()
		const events = ":\n\ndata: <nil>\n\n"
		got := make([]byte, len(events))
		if _, err := io.ReadFull(res.Body, got); err != nil || string(got) != events {
			t.Errorf("got %q, %v", got, err)
		}
		must(t, client.Shutdown())
	})
}

func TestMountHoldsBackAFastWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var written atomic.Int64
		stopped := make(chan struct{})
		client := mounted(t, func(w http.ResponseWriter, _ *http.Request) {
			defer close(stopped)
			for n, err := 0, error(nil); err == nil && written.Add(int64(n)) < 8<<20; {
				n, err = io.WriteString(w, prose)
			}
		})
		res := open(t.Context(), t, client, "/")
		time.Sleep(time.Second)
		res.Body.Close()
		if <-stopped; written.Load() > 1<<20 {
			t.Errorf("%d bytes were taken for a client that read none", written.Load())
		}
	})
}

func TestMountProfiles(t *testing.T) {
	a := quietApp()
	handlers.Mount(a, "GET /debug/pprof/", http.HandlerFunc(pprof.Index))
	handlers.Mount(a, "GET /debug/pprof/profile", http.HandlerFunc(pprof.Profile))
	client := apptest.Start(t, a)
	if res := client.Get("/debug/pprof/goroutine?debug=1"); !strings.Contains(res.Body, "TestMountProfiles") {
		t.Error(res)
	}
	if res := client.Get("/debug/pprof/profile?seconds=1"); !strings.Contains(gunzip(t, res.Body), "nanoseconds") {
		t.Error(res)
	}
}
