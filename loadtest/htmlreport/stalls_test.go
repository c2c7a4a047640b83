package htmlreport_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loadtest"
	"github.com/oneloop-go/oneloop/loadtest/htmlreport"
	"github.com/oneloop-go/oneloop/loadtest/htmlreport/testdata/sample"
)

const answer = `{"version":1,"stalls":[
	{"route":"GET /old","began":"2026-03-01T11:59:00Z","duration_ms":250,"ended":true},
	{"route":"GET /x","request_id":"r1","began":"2026-03-01T13:00:01.000000005+01:00","duration_ms":250.5,"waited":12,"ended":true,
	 "source":{"file":"x.go","line":44,"function":"main.x","text":"spin()"},"stack":[{"file":"x.go","line":44,"function":"main.x"}]},
	{"route":"GET /still","began":"2026-03-01T11:59:59Z","duration_ms":5000}]}`

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestFetchStalls(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.RequestURI != "/_loop/stalls" {
			t.Errorf("asked for %s %s", r.Method, r.RequestURI)
		}
		fmt.Fprint(w, answer)
	})
	got := htmlreport.FetchStalls(t.Context(), loadtest.Options{URL: origin + "/deep/path?key=secret#part"}, sample.Epoch)
	if len(got) != 2 || got[1].Route != "GET /still" || got[1].Ended || got[1].Source != nil {
		t.Fatalf("stalls %+v", got)
	}
	got[0].Began = got[0].Began.UTC()
	want := htmlreport.Stall{
		Route: "GET /x", RequestID: "r1", Began: sample.Epoch.Add(time.Second + 5), Duration: 250*ms + ms/2, Waited: 12, Ended: true,
		Source: &htmlreport.Frame{File: "x.go", Line: 44, Function: "main.x", Text: "spin()"},
		Stack:  []htmlreport.Frame{{File: "x.go", Line: 44, Function: "main.x"}},
	}
	if !reflect.DeepEqual(got[0], want) {
		t.Errorf("got %+v, want %+v", got[0], want)
	}
}

func TestStallsAreAskedForWithOnlyTheHeadersThatGetIn(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		want := http.Header{"X-Api-Key": {"k"}, "User-Agent": {"u"}, "Accept-Encoding": {"gzip"}, "Connection": {"close"}}
		if r.Host != "shop.test" || !reflect.DeepEqual(r.Header, want) {
			t.Errorf("asked %s with %v", r.Host, r.Header)
		}
		fmt.Fprint(w, answer)
	})
	run := loadtest.Options{URL: origin, Header: http.Header{
		"x-api-key": {"k"}, "User-Agent": {"u"}, "Host": {"shop.test"},
		"Accept-Encoding": {"br"}, "Content-Encoding": {"gzip"}, "If-None-Match": {"*"}, "X-Forwarded-For": {"192.0.2.1"},
	}}
	if got := htmlreport.FetchStalls(t.Context(), run, sample.Epoch); len(got) != 2 {
		t.Errorf("stalls %+v", got)
	}
}

func TestStallsOfAServerWithAWrongClock(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", sample.Epoch.Add(10*time.Second).Format(http.TimeFormat))
		fmt.Fprint(w, answer)
	})
	if got := htmlreport.FetchStalls(t.Context(), loadtest.Options{URL: origin}, time.Now().Add(-20*time.Second)); len(got) != 2 {
		t.Errorf("stalls %+v", got)
	}
}

func TestAnyOtherAnswerMeansNoStalls(t *testing.T) {
	body := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
	}
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	for name, handler := range map[string]http.HandlerFunc{
		"a page":          body("<html>"),
		"another version": body(strings.Replace(answer, `"version":1`, `"version":2`, 1)),
		"cut short":       body(answer[:len(answer)-2]),
		"a bad duration":  body(strings.Replace(answer, "5000", "1e300", 1)),
		"too long":        body(strings.Repeat(" ", 4<<20) + answer),
		"a redirect":      http.RedirectHandler(elsewhere, http.StatusFound).ServeHTTP,
		"silence":         func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"an error": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, answer, http.StatusNotFound)
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := htmlreport.FetchStalls(t.Context(), loadtest.Options{URL: serve(t, handler)}, sample.Epoch); len(got) != 0 {
				t.Errorf("stalls %+v", got)
			}
		})
	}
}
