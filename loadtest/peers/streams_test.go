package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/loadtest/peers/servers/work"
)

func TestRowsAreSpelledAsJSON(t *testing.T) {
	for i := range int64(2001) {
		want, _ := json.Marshal(work.NewUser(i))
		if got := appendRow(nil, i); !bytes.Equal(got, want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestWrongRowsAreRefused(t *testing.T) {
	srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			_, _ = io.WriteString(w, `{"rows":3,"score":0.25}`)
			return
		}
		var rows strings.Builder
		_ = writeRows(&rows, 3)
		_, _ = io.WriteString(w, strings.Replace(rows.String(), "user 1", "user 7", 1))
	}))
	defer srv.Close()
	p := &process{url: srv.URL}
	_, err := timeRows(3).run(t.Context(), nil, p)
	wantError(t, err, "got a body of")
	wantError(t, importRows(t.Context(), p, 3), "want {Rows:3 Score:0.375}")
}

func TestReadWords(t *testing.T) {
	const start = ": hello\n\nevent: word\ndata: word0\n\nevent: tick\ndata: 1\n\n"
	for rest, want := range map[string]string{
		"id: 3\nevent: word\ndata: word1\n\n": "2 words, then the stream ended",
		"event: word\ndata: word1\n":          "1 words, then the stream ended",
		"event: word\ndata: word0\n\n":        `1 words, then got the word "word0"`,
		"event: word\ndata: word2\n\n":        `1 words, then got the word "word2"`,
	} {
		n := 0
		err := readWords(strings.NewReader(start+rest), func() { n++ })
		wantError(t, fmt.Errorf("%d words, then %w", n, err), want)
	}
}

func TestLostSubscriberIsAnError(t *testing.T) {
	srv := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer srv.Close()
	_, err := timeWords(t.Context(), srv.URL, 3)
	wantError(t, err, "the stream ended")
}

func TestPeakGrowth(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	grown, err := (&process{pid: os.Getpid()}).peakGrowth(func() error {
		runtime.KeepAlive(bytes.Repeat([]byte{1}, 64*mebibyte))
		return nil
	})
	if err != nil || grown < 48*mebibyte {
		t.Errorf("got %v bytes and %v, want about 64 MiB", grown, err)
	}
}

func TestAbsoluteTargets(t *testing.T) {
	r := newReport(parse(t, "-rounds 3 -measures memory"), samples{
		{trial{subject, rowsOut}, memoryGrowth}: {32, 90, 5},
		{trial{subject, rowsIn}, memoryGrowth}:  {33, 40, 5},
	})
	wantError(t, r.verdict(), "missed 1 of 2 targets")
	var out strings.Builder
	if err := r.print(&out); err != nil {
		t.Fatal(err)
	}
	if want := "/import 33.0 5.00 to 40.0 32 or less: missed"; !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want) {
		t.Errorf("no row %q in:\n%s", want, &out)
	}
}
