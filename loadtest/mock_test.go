package loadtest_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/loadtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const pong = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\npong"

// A mock is an in-memory server whose handler writes raw bytes.
type mock struct {
	handle          func(conn net.Conn, req *http.Request)
	dials, requests atomic.Int64
	wg              sync.WaitGroup
}

func say(conn net.Conn, text string) { _, _ = io.WriteString(conn, text) }

func answering(text string) *mock {
	return &mock{handle: func(conn net.Conn, _ *http.Request) { say(conn, text) }}
}

func (m *mock) dial(context.Context, string, string) (net.Conn, error) {
	m.dials.Add(1)
	client, server := net.Pipe()
	m.wg.Go(func() {
		defer func() { _ = server.Close() }()
		in := bufio.NewReader(server)
		for {
			req, err := http.ReadRequest(in)
			if err != nil {
				return
			}
			m.requests.Add(1)
			m.handle(server, req)
		}
	})
	return client, nil
}

// run loads the mock and checks what must hold for every result.
func (m *mock) run(ctx context.Context, t *testing.T, opts loadtest.Options) *loadtest.Result {
	t.Helper()
	if opts.URL == "" {
		opts.URL = "http://mock.test/"
	}
	if opts.Dial == nil {
		opts.Dial = m.dial
	}
	var observed int64
	opts.Observe = func(loadtest.Sample) { observed++ }
	res, err := loadtest.Run(ctx, opts)
	if err != nil {
		t.Fatal(err)
	}
	m.wg.Wait() // returns only if every connection was closed

	var failed, inSlots int64
	for _, f := range res.Errors {
		failed += f.Count
	}
	for _, s := range res.Slots {
		inSlots += s.Sent
	}
	if res.Sent != res.OK+res.Failed || res.Failed != failed || res.Sent != inSlots || res.Sent != observed {
		t.Errorf("sent %d, ok %d, failed %d, by cause %d, in slots %d, observed %d",
			res.Sent, res.OK, res.Failed, failed, inSlots, observed)
	}
	return res
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
