package streaming_test

import (
	"bufio"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/streaming"
)

func startHubApp(t *testing.T, opts streaming.HubOptions) (*streaming.Hub, *apptest.Client) {
	hub, a := streaming.NewHub(opts), app.New(app.Config{LogOutput: io.Discard})
	a.Get("/events", func(c *app.Ctx) error { return c.Stream(hub.Subscribe("words").Gzip()) })
	a.Post("/say/{word}", func(c *app.Ctx) error {
		hub.Publish(c, "words", streaming.Event{Name: "word", Data: c.Param("word")})
		return nil
	})
	return hub, apptest.Start(t, a)
}

func subscribeOverHTTP(t *testing.T, client *apptest.Client, query, lastID string) *http.Response {
	t.Helper()
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, apptest.BaseURL+"/events?"+query, nil)
	req.Header.Set("Last-Event-ID", lastID)
	req.Header.Set("Accept-Encoding", "gzip")
	res, err := client.HTTP.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	return res
}

func TestHubOverHTTPResumesAndEndsAtShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub, client := startHubApp(t, streaming.HubOptions{MaxSubscribers: 1})
		first := subscribeOverHTTP(t, client, "", "")
		if h := first.Header; h.Get("Content-Type") != "text/event-stream" || h.Get("Cache-Control") != "no-cache" {
			t.Errorf("got the headers %v", h)
		}
		var greeting string
		for lines := bufio.NewScanner(first.Body); lines.Scan() && lines.Text() != ""; {
			greeting += lines.Text() + "\n"
		}
		if res := client.Get("/events"); res.Status != http.StatusServiceUnavailable {
			t.Errorf("past the limit: %v", res)
		}
		first.Body.Close()
		time.Sleep(time.Minute) // in memory, only a heartbeat shows that the client has gone
		if n := hub.Subscribers(); n != 0 {
			t.Fatalf("%d subscribers remain", n)
		}

		client.Post("/say/away", nil)
		_, id := interpretEvents(greeting + "\n")
		second := subscribeOverHTTP(t, client, "", id)
		defer second.Body.Close()
		client.Post("/say/back", nil)
		stopped := make(chan error)
		go func() { stopped <- client.Shutdown() }()
		text, err := io.ReadAll(second.Body)
		want := []streaming.Event{{Name: "word", Data: "away"}, {Name: "word", Data: "back"}}
		if got, _ := interpretEvents(string(text)); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
}

// An EventSource that a script opens again has no Last-Event-ID.
func TestHubResumesThroughTheURL(t *testing.T) {
	word := func(data string) streaming.Event { return streaming.Event{Name: "word", Data: data} }
	missed := func(why string) streaming.Event { return streaming.Event{Name: streaming.MissedEvent, Data: why} }
	for name, test := range map[string]struct {
		query, header string
		want          []streaming.Event
	}{
		"a new client":             {query: "xlastEventId=HUB-2"},
		"an id":                    {query: "a=b;c&lastEventId=HUB%2D2", want: []streaming.Event{word("three"), word("four")}},
		"a newer id in the header": {"lastEventId=HUB-2", "HUB-3", []streaming.Event{word("four")}},
		"an expired id":            {query: "lastEventId=HUB-1", want: []streaming.Event{missed("expired"), word("three"), word("four")}},
		"no event before":          {query: "lastEventId=", want: []streaming.Event{missed("unknown")}},
		"an unset variable":        {query: "lastEventId=undefined", want: []streaming.Event{missed("unknown")}},
		"a malformed id":           {query: "lastEventId=%zz", want: []streaming.Event{missed("unknown")}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				_, client := startHubApp(t, streaming.HubOptions{History: 2})
				first := subscribeOverHTTP(t, client, "", "")
				lines := bufio.NewScanner(first.Body)
				for lines.Scan() && !strings.HasPrefix(lines.Text(), "id: ") {
				}
				hub, _, _ := strings.Cut(strings.TrimPrefix(lines.Text(), "id: "), "-")
				first.Body.Close()
				for _, said := range []string{"one", "two", "three", "four"} {
					client.Post("/say/"+said, nil)
				}
				named := strings.NewReplacer("HUB", hub).Replace
				second := subscribeOverHTTP(t, client, named(test.query), named(test.header))
				defer second.Body.Close()
				stopped := make(chan error)
				go func() { stopped <- client.Shutdown() }()
				text, err := io.ReadAll(second.Body)
				if got, _ := interpretEvents(string(text)); err != nil || !slices.Equal(got, test.want) {
					t.Errorf("got %q and %v, want %q", got, err, test.want)
				}
				if err := <-stopped; err != nil {
					t.Error(err)
				}
			})
		})
	}
}

func TestHubOverHTTPCutsAStalledClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub, client := startHubApp(t, streaming.HubOptions{Backlog: 10_000})
		stalled := subscribeOverHTTP(t, client, "", "")
		defer stalled.Body.Close()
		for range 20 {
			client.Post("/say/"+strings.Repeat("x", 4000), nil)
			synctest.Wait()
		}
		time.Sleep(4 * time.Second)
		if _, err := io.ReadAll(stalled.Body); err == nil || hub.Subscribers() != 0 {
			t.Errorf("got %v with %d subscribers, want a cut connection and none", err, hub.Subscribers())
		}
	})
}
