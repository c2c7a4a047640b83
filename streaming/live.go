package streaming

import (
	"context"
	"errors"

	"github.com/oneloop-go/oneloop/loop"
)

// Live is [Raw] for an input that may be silent for a long time: the response's headers are sent
// at once, before the input is opened. So even an early failure cuts the connection, and the body
// has no length. Its type is contentType, or none if that is empty.
func Live(contentType string, in Input) Body {
	return Body{contentType: contentType, open: func(_ loop.Context, client Client, s *Stream) error {
		late := &lateChunks{body: Raw(in), client: client}
		late.body.endless = s.Endless
		late.client.Lifetime, late.cancel = loop.WithCancel(client.Lifetime)
		s.chunks = late
		return nil
	}}
}

// lateChunks opens a body when its first chunk is wanted.
type lateChunks struct {
	body   Body
	client Client
	cancel context.CancelFunc
	opened *Stream
}

func (l *lateChunks) next() (_ []byte, err error) {
	if l.opened == nil {
		l.opened, err = l.body.Open(l.client.Lifetime, l.client)
		if l.body.endless && errors.Is(err, loop.ErrClosed) {
			return nil, nil // shutdown has ended it
		}
		if err != nil {
			return nil, err
		}
	}
	return l.opened.chunks.next()
}

func (l *lateChunks) stop() { l.cancel() }
