package streaming_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
)

// A hubRig is a hub and its loop, inside a synctest bubble.
type hubRig struct {
	*streaming.Hub
	t        *testing.T
	loop     *loop.Loop
	stopping chan struct{}
}

func withHub(t *testing.T, opts streaming.HubOptions, f func(*testing.T, *hubRig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		l := loop.New(loop.Options{StallThreshold: -1})
		defer l.Close(t.Context())
		f(t, &hubRig{streaming.NewHub(opts), t, l, make(chan struct{})})
	})
}

func (h *hubRig) turn(f func(*loop.Task)) {
	if err := h.loop.Do(h.t.Context(), func(c *loop.Task) error { f(c); return nil }); err != nil {
		h.t.Error(err)
	}
}

// publish publishes each of data in one turn, on the topic named by its first letter.
func (h *hubRig) publish(data ...string) {
	h.turn(func(c *loop.Task) {
		for _, d := range data {
			h.Publish(c, d[:1], streaming.Event{Data: d})
		}
	})
}

// A hubClient is the far end of a subscription.
type hubClient struct {
	leave context.CancelFunc
	cut   chan struct{}

	mu    sync.Mutex
	delay time.Duration // of each write
	text  strings.Builder
	ended bool
	err   error
}

func (h *hubRig) open(lastID string, topics ...string) (*hubClient, *streaming.Stream, error) {
	lifetime, leave := loop.WithCancel(h.loop.Context())
	c := &hubClient{leave: leave, cut: make(chan struct{})}
	stream, err := h.Subscribe(topics...).Open(lifetime, streaming.Client{
		Lifetime: lifetime, Stopping: h.stopping, LastEventID: lastID, Disconnect: func() { close(c.cut) },
	})
	return c, stream, err
}

func (h *hubRig) connect(lastID string, topics ...string) *hubClient {
	h.t.Helper()
	c, stream, err := h.open(lastID, topics...)
	if err != nil {
		h.t.Fatal(err)
	}
	go func() {
		_, err := stream.WriteTo(c)
		stream.Close()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.ended, c.err = true, err
	}()
	return c
}

func (c *hubClient) Write(chunk []byte) (int, error) {
	c.mu.Lock()
	delay := c.delay
	c.mu.Unlock()
	select {
	case <-time.After(delay):
	case <-c.cut:
		return 0, io.ErrClosedPipe
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.Write(chunk)
}

// settled waits until nothing more can happen without time passing, and locks the client.
func (c *hubClient) settled() (unlock func()) {
	synctest.Wait()
	c.mu.Lock()
	return c.mu.Unlock
}

func (c *hubClient) slowTo(delay time.Duration) {
	defer c.settled()()
	c.delay = delay
}

func (c *hubClient) stream() string {
	defer c.settled()()
	return c.text.String()
}

func (c *hubClient) outcome() (ended bool, err error) {
	defer c.settled()()
	return c.ended, c.err
}

// hangUp leaves, and returns the id to come back with.
func (c *hubClient) hangUp() string {
	_, id := interpretEvents(c.stream())
	c.leave()
	synctest.Wait()
	return id
}

// want checks the events so far: their data, after "name=" if they have a name.
func (c *hubClient) want(t *testing.T, want ...string) {
	t.Helper()
	events, _ := interpretEvents(c.stream())
	var got []string
	for _, e := range events {
		got = append(got, strings.TrimPrefix(e.Name+"="+e.Data, "="))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %d events %.20q, want %d %.20q", len(got), got[:min(len(got), 9)], len(want), want[:min(len(want), 9)])
	}
}

func numberedEvents(topic string, n, size int) (data []string) {
	for i := range n {
		data = append(data, fmt.Sprintf("%s%-*d", topic, size, i))
	}
	return data
}

func TestHubDeliversItsTopicsInOrder(t *testing.T) {
	withHub(t, streaming.HubOptions{}, func(t *testing.T, h *hubRig) {
		h.publish("a0")
		both, one, none := h.connect("", "b", "a", "b"), h.connect("", "a"), h.connect("")
		h.publish("a1", "b2", "c3", "a4")
		h.publish("b5")
		both.want(t, "a1", "b2", "a4", "b5")
		one.want(t, "a1", "a4")
		none.want(t)
	})
}

func TestHubPublishesJSON(t *testing.T) {
	withHub(t, streaming.HubOptions{}, func(t *testing.T, h *hubRig) {
		client := h.connect("", "a")
		h.turn(func(c *loop.Task) {
			if err := h.PublishJSON(c, "a", "bad", func() {}); err == nil {
				t.Error("a function was encoded")
			}
			if err := h.PublishJSON(c, "a", "user", map[string]string{"name": "A\nda"}); err != nil {
				t.Error(err)
			}
		})
		client.want(t, `user={"name":"A\nda"}`)
	})
}

func TestHubPanicsAtMistakes(t *testing.T) {
	withHub(t, streaming.HubOptions{}, func(t *testing.T, h *hubRig) {
		for want, mistake := range map[string]func(){
			"Hub.Publish": func() { h.Publish(h.loop.Context(), "a", streaming.Event{}) },
			"Backlog:-1":  func() { streaming.NewHub(streaming.HubOptions{Backlog: -1}) },
		} {
			func() {
				defer func() {
					if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
						t.Errorf("got the panic %q, want one that names %s", got, want)
					}
				}()
				mistake()
			}()
		}
	})
}

func TestHubHeartbeatsFillSilence(t *testing.T) {
	for heartbeat, want := range map[time.Duration]int{0: 3, time.Minute: 1, -1: 1} {
		withHub(t, streaming.HubOptions{Heartbeat: heartbeat}, func(t *testing.T, h *hubRig) {
			client := h.connect("", "a")
			time.Sleep(14 * time.Second)
			h.publish("a1")
			time.Sleep(44 * time.Second)
			client.want(t, "a1")
			if got := strings.Count(client.stream(), ": heartbeat\n"); got != want {
				t.Errorf("Heartbeat %v: got %d with the greeting, want %d", heartbeat, got, want)
			}
		})
	}
}

func TestHubReplay(t *testing.T) {
	big := "a" + strings.Repeat("x", 600)
	for name, test := range map[string]struct {
		opts       streaming.HubOptions
		away, want []string
	}{
		"nothing happened":       {},
		"in order across topics": {away: []string{"b1", "a2", "c3", "b4"}, want: []string{"b1", "a2", "b4"}},
		"just within the count":  {streaming.HubOptions{History: 2}, []string{"a1", "b2"}, []string{"a1", "b2"}},
		"past the count":         {streaming.HubOptions{History: 2}, []string{"a1", "b2", "a3"}, []string{"missed=expired", "b2", "a3"}},
		"past the bytes":         {streaming.HubOptions{HistoryBytes: 1000}, []string{big, big, "b1"}, []string{"missed=expired", big, "b1"}},
		"no history":             {streaming.HubOptions{History: -1}, []string{"a1"}, []string{"missed=expired"}},
		"only others' were lost": {streaming.HubOptions{History: 2}, []string{"c1", "c2", "c3", "a4"}, []string{"a4"}},
	} {
		t.Run(name, func(t *testing.T) {
			withHub(t, test.opts, func(t *testing.T, h *hubRig) {
				h.publish("a0") // before its time; it gets no event, and must still be able to resume
				id := h.connect("", "a", "b").hangUp()
				h.publish(test.away...)
				back := h.connect(id, "a", "b")
				back.want(t, test.want...)
				again := h.connect(back.hangUp(), "a", "b")
				h.publish("b9")
				again.want(t, "b9")
			})
		})
	}
}

func TestHubDoesNotTrustOtherIDs(t *testing.T) {
	withHub(t, streaming.HubOptions{}, func(t *testing.T, h *hubRig) {
		replica := *h
		replica.Hub = streaming.NewHub(streaming.HubOptions{})
		own, _, _ := strings.Cut(h.connect("").hangUp(), "-")
		h.publish("a1", "a2")
		for _, id := range []string{replica.connect("").hangUp(), "1", "-", own, own + "-999", own + "--1", "x\ndata: y"} {
			client := h.connect(id, "a")
			h.publish("a3")
			client.want(t, "missed=unknown", "a3")
		}
	})
}

// The client reconnects at random, from any point of what it was sent, while a publisher runs.
func TestHubLosesAndRepeatsNothingAcrossReconnections(t *testing.T) {
	withHub(t, streaming.HubOptions{History: 5000}, func(t *testing.T, h *hubRig) {
		random := rand.New(rand.NewPCG(1, 2))
		var got, want []streaming.Event
		id := h.connect("").hangUp()
		for round := range 100 {
			var data []string
			for i := range random.IntN(40) {
				d := string(rune('a'+random.IntN(3))) + strconv.Itoa(round*100+i)
				if data = append(data, d); d[0] != 'c' {
					want = append(want, streaming.Event{Data: d})
				}
			}
			go h.publish(data...)
			client := h.connect(id, "a", "b")
			text := client.stream()
			client.leave()
			if round < 99 {
				text = text[:random.IntN(len(text)+1)]
			}
			if events, last := interpretEvents(text); last != "" {
				got, id = append(got, events...), last
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %d events, want %d, in the same order", len(got), len(want))
		}
	})
}

func TestHubLimitsAndReleasesSubscribers(t *testing.T) {
	withHub(t, streaming.HubOptions{MaxSubscribers: 3}, func(t *testing.T, h *hubRig) {
		reading := h.connect("", "a")
		unread, _, _ := h.open("", "a")
		_, closed, _ := h.open("", "a")
		if _, _, err := h.open("", "a"); !errors.Is(err, workers.ErrOverloaded) || h.Subscribers() != 3 {
			t.Errorf("got %v with %d subscribers, want ErrOverloaded with 3", err, h.Subscribers())
		}
		closed.Close()
		closed.Close()
		unread.leave()
		h.publish("a1")
		reading.want(t, "a1")
		reading.leave()
		if _, err := reading.outcome(); !errors.Is(err, context.Canceled) || h.Subscribers() != 0 {
			t.Errorf("got %v with %d subscribers, want a cancellation with none", err, h.Subscribers())
		}
	})
}

func TestHubEndsCleanlyAtShutdown(t *testing.T) {
	withHub(t, streaming.HubOptions{}, func(t *testing.T, h *hubRig) {
		client := h.connect("", "a")
		h.turn(func(c *loop.Task) {
			h.Publish(c, "a", streaming.Event{Data: "goodbye"})
			close(h.stopping)
		})
		client.want(t, "goodbye")
		if ended, err := client.outcome(); !ended || err != nil {
			t.Errorf("ended: %v, with %v", ended, err)
		}
	})
}

func TestHubLetsBurstsThrough(t *testing.T) {
	withHub(t, streaming.HubOptions{Backlog: 1000, Grace: time.Second}, func(t *testing.T, h *hubRig) {
		client := h.connect("", "a")
		client.slowTo(100 * time.Millisecond)
		burst := numberedEvents("a", 300, 1000)
		var want []string
		for range 4 { // each is drained before the next, which is waiting when a grace ends
			h.publish(burst...)
			want = append(want, burst...)
			time.Sleep(time.Second)
		}
		client.want(t, want...)
	})
}

func TestHubKeepsASubscriberThatIsCatchingUp(t *testing.T) {
	withHub(t, streaming.HubOptions{Backlog: 1000, Grace: time.Second}, func(t *testing.T, h *hubRig) {
		client := h.connect("", "a")
		client.slowTo(700 * time.Millisecond)
		burst := numberedEvents("a", 500, 1000)
		h.publish(burst...)
		time.Sleep(10 * time.Second)
		client.want(t, burst...)
	})
}

func TestHubCutsOffWhoFallsBehind(t *testing.T) {
	for name, delay := range map[string]time.Duration{"stalled": time.Hour, "too slow": 430 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			withHub(t, streaming.HubOptions{Backlog: 10_000, Grace: time.Second}, func(t *testing.T, h *hubRig) {
				slow, healthy := h.connect("", "a"), h.connect("", "a")
				slow.slowTo(delay)
				events := numberedEvents("a", 30, 20_000)
				for _, data := range events {
					h.publish(data)
					time.Sleep(100 * time.Millisecond)
				}
				healthy.want(t, events...)
				if _, err := slow.outcome(); !errors.Is(err, io.ErrClosedPipe) || h.Subscribers() != 1 {
					t.Errorf("got %v with %d subscribers, want a cut connection and 1", err, h.Subscribers())
				}
			})
		})
	}
}

func TestHubFailsALateSubscriberThatItCannotDisconnect(t *testing.T) {
	withHub(t, streaming.HubOptions{Backlog: 1}, func(t *testing.T, h *hubRig) {
		stream, err := h.Subscribe("a").Open(h.loop.Context(), streaming.Client{Lifetime: h.loop.Context()})
		if err != nil {
			t.Fatal(err)
		}
		h.publish("a1")
		time.Sleep(4 * time.Second)
		if _, err := stream.WriteTo(io.Discard); !errors.Is(err, streaming.ErrFellBehind) {
			t.Errorf("got %v, want ErrFellBehind", err)
		}
	})
}

func TestHubKeepsNothingForWhatHasGone(t *testing.T) {
	withHub(t, streaming.HubOptions{History: 10}, func(t *testing.T, h *hubRig) {
		heap := func() int64 {
			var stats runtime.MemStats
			synctest.Wait()
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc)
		}
		_, kept, _ := h.open("", "a")
		kept.Close()
		before, padding := heap(), strings.Repeat("x", 4000)
		for i := range 2000 {
			_, stream, _ := h.open("", "subscribed"+strconv.Itoa(i)+padding)
			stream.Close()
			h.turn(func(c *loop.Task) {
				h.Publish(c, "published"+strconv.Itoa(i)+padding, streaming.Event{})
				h.Publish(c, "a", streaming.Event{Data: padding})
			})
		}
		if grown := heap() - before; grown > 4<<20 { // any one leak would be 8 MB
			t.Errorf("the heap grew by %d bytes", grown)
		}
		runtime.KeepAlive(kept)
	})
}

func BenchmarkHubPublish(b *testing.B) {
	for _, subscribers := range []int{0, 10_000} {
		b.Run(fmt.Sprint(subscribers, " subscribers"), func(b *testing.B) {
			hub := streaming.NewHub(streaming.HubOptions{})
			var writers sync.WaitGroup
			defer writers.Wait()
			onLoop(b, func(c *loop.Task) {
				for range subscribers {
					stream, err := hub.Subscribe("a").Open(c, streaming.Client{Lifetime: c})
					if err != nil {
						b.Error(err)
						return
					}
					defer stream.Close()
					writers.Go(func() { _, _ = stream.WriteTo(io.Discard) })
				}
				for b.Loop() {
					hub.Publish(c, "a", streaming.Event{Name: "word", Data: "hello"})
				}
			})
		})
	}
}
