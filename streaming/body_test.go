package streaming_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/internal/jsonx"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
)

type mixedRow struct {
	ID    int64             `json:"id"`
	Text  string            `json:"text,omitempty"`
	Score float64           `json:"score"`
	When  time.Time         `json:"when,omitzero"`
	Tags  []string          `json:"tags"`
	Extra any               `json:"extra"`
	Notes map[string]uint16 `json:"notes,omitempty"`
}

func awkwardText(rng *rand.Rand) string {
	pieces := []string{"a", "é", "\n", `"`, `\`, "<", "\u2028", "\xff", "😀", "\x00", strings.Repeat("x", 300)}
	var text strings.Builder
	for range rng.IntN(6) {
		text.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return text.String()
}

func TestStreamedEqualsBuffered(t *testing.T) {
	buffered := func(v any) string {
		text, err := jsonx.Append(nil, v)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 0))
		rows := make([]mixedRow, []int{0, 1, 2, rng.IntN(1500)}[seed%4])
		byName, lines := map[string]mixedRow{}, new(strings.Builder)
		for i := range rows {
			rows[i] = mixedRow{
				ID: int64(rng.Uint64()), Text: awkwardText(rng), Score: rng.NormFloat64() * math.Pow10(rng.IntN(60)-30),
				When: time.Unix(rng.Int64N(4e9), rng.Int64N(1e9)).UTC(), Tags: strings.Fields(awkwardText(rng)),
				Extra: []any{nil, 1.5, awkwardText(rng), map[string]any{"b": true, "a": nil}}[rng.IntN(4)],
				Notes: []map[string]uint16{nil, {awkwardText(rng): 7}}[rng.IntN(2)],
			}
			byName[fmt.Sprintf("%05d%s", i, awkwardText(rng))] = rows[i]
			lines.WriteString(buffered(rows[i]) + "\n")
		}
		members := streaming.Map(streaming.Seq(slices.Values(slices.Sorted(maps.Keys(byName)))),
			func(name string) (streaming.Member[mixedRow], error) {
				return streaming.Member[mixedRow]{Name: name, Value: byName[name]}, nil
			})
		for want, body := range map[string]streaming.Body{
			buffered(rows):   streaming.JSON(streaming.State(slices.Values(rows))),
			lines.String():   streaming.NDJSON(streaming.Seq(slices.Values(rows))),
			buffered(byName): streaming.JSONObject(members),
		} {
			if got, err := render(t, body); got != want || err != nil {
				t.Errorf("seed %d: got %.200q (%v)\nwant %.200q", seed, got, err, want)
			}
		}
	}
}

func TestRowsOfUnknownColumnsStreamAsTheyBuffer(t *testing.T) {
	rows := []workers.Row{{
		Columns: []string{"<a>", "exact", "document", "blob"},
		Values:  []any{"\u2028", json.Number("-1.50"), json.RawMessage(`{ "b": "<" }`), []byte{1}},
	}}
	want, _ := jsonx.Append(nil, rows)
	if got, err := render(t, streaming.JSON(streaming.Seq(slices.Values(rows)))); got != string(want) || err != nil {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
	if got, err := render(t, streaming.CSV(streaming.Seq(slices.Values(rows)))); !strings.Contains(got, `,-1.50,"{`) || err != nil {
		t.Errorf("as CSV, got %q, %v", got, err)
	}
}

func TestARowThatCannotBeEncodedLeavesTheArrayOpen(t *testing.T) {
	got, err := render(t, streaming.JSON(streaming.Seq(slices.Values([]float64{1, 2, math.NaN(), 4}))))
	if got != "[1,2" || err == nil {
		t.Errorf("got %q, %v", got, err)
	}
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func TestACancelledCopyHasLetGoOfItsWriter(t *testing.T) {
	for _, onlyTheAwait := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			onLoop(t, func(task *loop.Task) {
				brief, cancel := loop.WithTimeout(task, time.Second)
				defer cancel()
				c := brief
				if onlyTheAwait {
					c = task
				}
				var taken atomic.Int64
				n, err := streaming.NDJSON(streaming.Seq(upTo(100_000))).Copy(c, writerFunc(func(p []byte) (int, error) {
					time.Sleep(time.Minute)
					taken.Add(int64(len(p)))
					return len(p), nil
				})).Await(brief)
				before := taken.Load()
				_ = loop.Sleep(task, time.Hour)
				if n != before || n != taken.Load() || !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("it gave %d, %v; the writer had %d bytes then, and %d later", n, err, before, taken.Load())
				}
			})
		})
	}
}

func TestCopyFailsWithItsWriter(t *testing.T) {
	for name, tc := range map[string]struct {
		w       writerFunc
		reports int
	}{
		"Goexit":      {func([]byte) (int, error) { runtime.Goexit(); return 0, nil }, 1},
		"panic":       {func([]byte) (int, error) { panic("no") }, 1},
		"short write": {func([]byte) (int, error) { return 1, nil }, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var err error
			reported := onLoop(t, func(c *loop.Task) { err = streaming.JSON(streaming.Seq(upTo(3))).Copy(c, tc.w).Err(c) })
			if err == nil || len(reported) != tc.reports {
				t.Errorf("%s: got %v, and the reports %v", name, err, reported)
			}
		})
	}
}

func TestHugePiecesFromOneBufferAreWrittenInParts(t *testing.T) {
	const size = 1 << 20
	body := streaming.Bytes("", streaming.Generate(func(_ context.Context, put func([]byte) error) error {
		buf := make([]byte, size)
		for _, letter := range "abc" {
			copy(buf, strings.Repeat(string(letter), size))
			if err := put(buf); err != nil {
				return err
			}
		}
		return nil
	}))
	var got strings.Builder
	largest := 0
	onLoop(t, func(c *loop.Task) {
		err := body.Copy(c, writerFunc(func(p []byte) (int, error) { largest = max(largest, len(p)); return got.Write(p) })).Err(c)
		if err != nil {
			t.Error(err)
		}
	})
	if want := strings.Repeat("a", size) + strings.Repeat("b", size) + strings.Repeat("c", size); got.String() != want || largest > 96<<10 {
		t.Errorf("got %d bytes, up to %d at a time", got.Len(), largest)
	}
	if s, err := describe(t, body, streaming.Client{}); err != nil || s.ContentType != "application/octet-stream" {
		t.Errorf("with no type, which a browser would guess, got %+v, %v", s, err)
	}
}

func TestShutdownLosesNothingThatAnEndlessSourceHasPut(t *testing.T) {
	for _, failure := range []error{nil, errWire} {
		synctest.Test(t, func(t *testing.T) {
			opened, stopping := make(chan struct{}), make(chan struct{})
			feed := streaming.NDJSON(streaming.Generate(func(ctx context.Context, put func(int) error) error {
				_ = put(1)
				<-opened
				if _ = put(2); failure == nil {
					<-ctx.Done()
				}
				return failure
			})).Endless()
			l := loop.New(loop.Options{StallThreshold: -1})
			defer l.Close(t.Context())
			s, err := feed.Open(l.Context(), streaming.Client{Lifetime: l.Context(), Stopping: stopping})
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			close(opened)
			close(stopping)
			synctest.Wait()
			var got strings.Builder
			if _, err := s.WriteTo(&got); !errors.Is(err, failure) || failure == nil && got.String() != "1\n2\n" {
				t.Errorf("got %q, %v; want the error %v", &got, err, failure)
			}
		})
	}
}

func describe(t *testing.T, body streaming.Body, client streaming.Client) (s *streaming.Stream, err error) {
	t.Helper()
	onLoop(t, func(c *loop.Task) {
		client.Lifetime = c
		if s, err = body.Open(c, client); err == nil {
			s.Close()
		}
	})
	return s, err
}

func TestNegotiate(t *testing.T) {
	rows := streaming.Seq(upTo(1))
	text := streaming.Bytes("text/plain; charset=utf-8", streaming.Seq(slices.Values([][]byte{{'0'}})))
	body := streaming.Negotiate(streaming.JSON(rows), streaming.NDJSON(rows), text)
	for accept, want := range map[string]string{
		"":                          "application/json",
		"*/*":                       "application/json",
		"text/html, */*;q=0.8":      "application/json",
		"Application/X-NDJSON":      "application/x-ndjson",
		"*/*, text/plain":           "text/plain; charset=utf-8",
		"text/*":                    "text/plain; charset=utf-8",
		"application/json;q=0, */*": "application/x-ndjson",
		"application/json;q=0.2, text/plain; charset=utf-8; q=0.9": "text/plain; charset=utf-8",
	} {
		if s, err := describe(t, body, streaming.Client{Accept: accept}); err != nil || s.ContentType != want || s.Vary != "Accept" {
			t.Errorf("%q: got %+v, %v", accept, s, err)
		}
	}
	_, err := describe(t, body, streaming.Client{Accept: "image/png"})
	if !errors.Is(err, streaming.ErrNotAcceptable) || !strings.Contains(err.Error(), "application/x-ndjson") {
		t.Errorf("got %v", err)
	}
}

func TestGzipIsUsedOnlyIfAccepted(t *testing.T) {
	for header, want := range map[string]string{"": "", "br": "", "gzip;q=0, *": "", "br, GZIP": "gzip", "*": "gzip"} {
		s, err := describe(t, streaming.Negotiate(streaming.JSON(streaming.Seq(upTo(1)))).Gzip(), streaming.Client{AcceptEncoding: header})
		if err != nil || s.ContentEncoding != want || s.Vary != "Accept, Accept-Encoding" {
			t.Errorf("%q: got %+v, %v", header, s, err)
		}
	}
}

func TestDownloadNamesAreSafe(t *testing.T) {
	for name, want := range map[string]string{
		"users":                      `filename=users.json`,
		"my users.txt":               `filename="my users.txt"`,
		`..\..\etc/passwd`:           `filename=passwd.json`,
		"..":                         `filename=download.json`,
		"a\"\r\nSet-Cookie: b":       `filename="a___Set-Cookie_ b.json"`,
		"photo\u202egpj":             `filename=photo_gpj.json`,
		"größe":                      `filename*=utf-8''gr%C3%B6%C3%9Fe.json`,
		strings.Repeat("x", 100_000): `filename=` + strings.Repeat("x", 200) + `.json`,
	} {
		s, err := describe(t, streaming.Negotiate(streaming.JSON(streaming.Seq(upTo(1)))).Download(name), streaming.Client{})
		if err != nil || s.Disposition != "attachment; "+want {
			t.Errorf("%.40q: got %+v, %v", name, s, err)
		}
	}
}

func ExampleBody_Copy() {
	_ = loop.Run(context.Background(), func(c *loop.Task) error {
		squares := streaming.Map(streaming.Seq(upTo(5)), func(n int) (int, error) { return n * n, nil })
		return streaming.JSON(squares).Copy(c, os.Stdout).Err(c)
	})
	// Output: [0,1,4,9,16]
}

func BenchmarkNDJSON(b *testing.B) {
	type row struct {
		ID     int     `json:"id"`
		Name   string  `json:"name"`
		Email  string  `json:"email"`
		Score  float64 `json:"score"`
		Active bool    `json:"active"`
	}
	rows := streaming.Map(streaming.Seq(upTo(b.N)), func(i int) (row, error) {
		return row{i, "user 123456", "user123456@example.com", float64(i%1000) / 8, i%2 == 0}, nil
	})
	b.ReportAllocs()
	onLoop(b, func(c *loop.Task) {
		if err := streaming.NDJSON(rows).Copy(c, io.Discard).Err(c); err != nil {
			b.Error(err)
		}
	})
}
