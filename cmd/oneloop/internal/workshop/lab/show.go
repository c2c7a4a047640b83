package lab

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/oneloop-go/oneloop/app/apptest"
)

// slow is how long a dependency takes when an exercise is shown.
const slow = time.Second

// say adds a line to the timeline, if the exercise is being shown. Any goroutine may call it.
func (s *session) say(format string, args ...any) {
	if s.showing {
		fmt.Printf("%5d ms  %s\n", time.Since(s.began).Milliseconds(), fmt.Sprintf(format, args...))
	}
}

// watch tells the story of some requests, while another client pings four times a second.
func (s *session) watch(replies ...*reply) {
	s.say("a client calls your handler")
	var clients sync.WaitGroup
	for _, r := range replies {
		clients.Go(func() {
			s.until("The handler never answered", func() bool { return r.done.Load() || len(r.body.all()) > 0 })
			if time.Sleep(look); !r.done.Load() {
				s.say("the client has the start of the answer: %.60s", r.text())
			}
			s.say("the client has the answer: %v", s.await(r))
		})
	}
	pending := func(r *reply) bool { return !r.done.Load() }
	for next := time.Now().Add(slow / 8); s.ctx.Err() == nil && slices.ContainsFunc(replies, pending); time.Sleep(look) {
		if sent := time.Now(); sent.After(next) {
			next = next.Add(slow / 4)
			clients.Go(func() {
				if res, err := s.client.HTTP.Get(apptest.BaseURL + "/ping"); err == nil && res.Body.Close() == nil && res.StatusCode == http.StatusOK {
					s.say("another client's /ping took %d ms", time.Since(sent).Milliseconds())
				}
			})
		}
	}
	clients.Wait()
}
