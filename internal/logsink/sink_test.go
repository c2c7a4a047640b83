package logsink_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"github.com/rs/zerolog"

	"github.com/oneloop-go/oneloop/internal/logsink"
)

type gatedOutput struct {
	open chan struct{}
	bytes.Buffer
}

func (out *gatedOutput) Write(p []byte) (int, error) { <-out.open; return out.Buffer.Write(p) }

func TestBlockedOutputDropsAndCountsButKeepsErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &gatedOutput{open: make(chan struct{})}
		sink := logsink.New(out)
		log := sink.Logger()
		log.Info().Msg("first")
		synctest.Wait()
		const flood = 1000
		for i := range flood {
			log.Info().Int("n", i).Msg(strings.Repeat("x", 5000))
		}
		log.Error().Msg("important " + strings.Repeat("x", 5000))

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		sink.Flush(ctx) // gives up
		close(out.open)
		sink.Flush(t.Context())

		var kept, reported int64
		for text := range strings.Lines(out.String()) {
			var line struct {
				N     *int64
				Lines int64
			}
			if err := json.Unmarshal([]byte(text), &line); err != nil || line.N != nil && *line.N != kept {
				t.Fatalf("after %d lines: %.60s (%v)", kept, text, err)
			}
			if reported += line.Lines; line.N != nil {
				kept++
			}
		}
		if reported == 0 || reported != sink.Dropped() || kept+reported != flood || !strings.Contains(out.String(), "important") {
			t.Errorf("kept %d, reported %d, counted %d", kept, reported, sink.Dropped())
		}
	})
}

func TestLinesThatTheOutputRefusesAreCounted(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	sink := logsink.New(w)
	log := sink.Logger()
	for range 3 {
		log.Info().Msg("lost")
	}
	if sink.Close(); sink.Dropped() != 3 {
		t.Errorf("counted %d", sink.Dropped())
	}
}

func TestLoggedTextStaysText(t *testing.T) {
	const hostile = "é\r\nforged \x1b[2J \u009b2J \u0085 \u2028 \u202e \x7f"
	write := func(out io.Writer) {
		sink := logsink.New(out)
		log := sink.Logger()
		log.Info().Str("value", hostile).Str(hostile, "name").Str("error", hostile).Str("caller", hostile).
			Strs("list", []string{hostile}).Str("stack", hostile).Msg(hostile)
		sink.Flush(t.Context())
	}
	var plain, readable bytes.Buffer
	write(&plain)
	write(logsink.Readable(&readable, false))

	var fields map[string]any
	if err := json.Unmarshal(plain.Bytes(), &fields); err != nil || fields["value"] != hostile {
		t.Errorf("the JSON does not give the text back: %q (%v)", fields["value"], err)
	}
	for _, out := range []string{plain.String(), readable.String()} {
		if strings.Count(out, "forged") != 7 {
			t.Errorf("text was lost: %q", out)
		}
		out = strings.ReplaceAll(strings.TrimSuffix(out, "\n"), "\n    ", " ") // a stack is indented
		if strings.ContainsFunc(out, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("not one printable line: %q", out)
		}
	}
}

func TestReadableLayout(t *testing.T) {
	var out bytes.Buffer
	sink := logsink.New(logsink.Readable(&out, false))
	log := sink.Logger()
	log.Warn().Str("route", "GET /a").Int("n", 3).Bool("ok", true).Str("stack", "main.f\n\tmain.go:7\n").Msg("loop stalled")
	sink.Flush(t.Context())
	_, got, _ := strings.Cut(out.String(), " ")
	if want := "WRN loop stalled n=3 ok=true route=\"GET /a\"\n    main.f\n        main.go:7\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAStuckOutputIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &gatedOutput{open: make(chan struct{})}
		sink := logsink.New(out)
		sink.Waits = func(zerolog.Level, bool) bool { return true }
		log, began := sink.Logger(), time.Now()
		for range 1200 {
			log.Error().Msg(strings.Repeat("x", 5000))
		}
		log.WithLevel(zerolog.FatalLevel).Msg("fatal " + strings.Repeat("x", 5000))
		if took := time.Since(began); took != time.Second || sink.Dropped() == 0 {
			t.Errorf("it took %v, and dropped %d", took, sink.Dropped())
		}
		time.AfterFunc(3*time.Second, func() { close(out.open) })
		sink.Close()
		log.Info().Msg("caught up")
		if text := out.String(); !strings.Contains(text, "fatal x") || !strings.Contains(text, "caught up") {
			t.Errorf("the log ends with %q", text[max(len(text)-200, 0):])
		}
	})
}
