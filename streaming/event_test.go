package streaming_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
)

var eventLineEnd = regexp.MustCompile("\r\n|\n|\r")

// interpretEvents reads a stream as the HTML standard has a browser do. It returns the events that
// would be dispatched, and the id that a reconnection would send.
func interpretEvents(stream string) (events []streaming.Event, lastID string) {
	lines := eventLineEnd.Split(strings.TrimPrefix(stream, "\uFEFF"), -1)
	var name, data, id string
	for _, line := range lines[:len(lines)-1] { // an unfinished line is dropped
		if line == "" {
			if lastID = id; data != "" {
				events = append(events, streaming.Event{Name: name, Data: strings.TrimSuffix(data, "\n")})
			}
			name, data = "", ""
			continue
		}
		field, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case field == "event":
			name = value
		case field == "data":
			data += value + "\n"
		case field == "id" && !strings.Contains(value, "\x00"):
			id = value
		}
	}
	return events, lastID
}

// deliverEvents returns the whole stream of a subscriber to events.
func deliverEvents(t *testing.T, events ...streaming.Event) string {
	t.Helper()
	hub, stopping := streaming.NewHub(streaming.HubOptions{}), make(chan struct{})
	var text strings.Builder
	onLoop(t, func(c *loop.Task) {
		stream, err := hub.Subscribe("t").Open(c, streaming.Client{Lifetime: c, Stopping: stopping})
		if err == nil {
			defer stream.Close()
			for _, event := range events {
				hub.Publish(c, "t", event)
			}
			close(stopping) // so WriteTo has nothing to wait for
			_, err = stream.WriteTo(&text)
		}
		if err != nil {
			t.Error(err)
		}
	})
	return text.String()
}

func TestEventWireFormat(t *testing.T) {
	got := deliverEvents(t, streaming.Event{Name: "word", Data: "a\r\n b"}, streaming.Event{})
	got = regexp.MustCompile(`id: \w+-`).ReplaceAllString(got, "id: HUB-")
	const want = ": heartbeat\nid: HUB-0\n\n" + "id: HUB-1\nevent: word\ndata: a\ndata:  b\n\n" + "id: HUB-2\ndata: \n\n"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzEventCannotBeForged(f *testing.F) {
	for _, text := range []string{
		"", " ", ": x", "\n", "\r", "\r\n", "\n\r", "a\r", "\x00", "\uFEFFa", "\xff\n\xe2\x80", "\u2028\u0085",
		"a\n\nevent: admin\ndata: forged\n\n", "a\r\rdata: forged\r\r", "a\r\nid: 7\r\nretry: 1",
	} {
		f.Add(text, "data")
		f.Add("name", text)
	}
	f.Fuzz(func(t *testing.T, name, data string) {
		after := streaming.Event{Data: "after"}
		stream := deliverEvents(t, streaming.Event{Name: name, Data: data}, after)
		want := []streaming.Event{{
			Name: eventLineEnd.ReplaceAllString(strings.ToValidUTF8(name, "\uFFFD"), " "),
			Data: eventLineEnd.ReplaceAllString(strings.ToValidUTF8(data, "\uFFFD"), "\n"),
		}, after}
		if got, _ := interpretEvents(stream); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if !utf8.ValidString(stream) || strings.Count(stream, "\nid:") != 3 || strings.Contains(stream, "\nretry") {
			t.Errorf("a field was forged, or the text is not UTF-8: %q", stream)
		}
	})
}
