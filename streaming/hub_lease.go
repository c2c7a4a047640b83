package streaming

import (
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

// SubscribeFor is [Hub.Subscribe] for at most limit, after which the body ends cleanly, as it does
// at shutdown. A client that reconnects is authenticated again, so a feed outlives its credentials
// by no more than limit.
func (h *Hub) SubscribeFor(limit time.Duration, topics ...string) Body {
	body := h.Subscribe(topics...)
	open := body.open
	body.open = func(c loop.Context, client Client, s *Stream) error {
		over, stopping := make(chan struct{}), client.Stopping
		client.Stopping = over
		if err := open(c, client, s); err != nil {
			return err
		}
		go func() {
			select {
			case <-time.After(limit):
				close(over)
			case <-stopping:
				close(over)
			case <-client.Lifetime.Done():
			}
		}()
		return nil
	}
	return body
}
