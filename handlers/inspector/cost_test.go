package inspector_test

import (
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/handlers/inspector"
)

const depth = 16

var pings = strings.Repeat("GET /ping HTTP/1.1\r\nHost: localhost\r\n\r\n", depth)

// A feed is a listener with one connection, which sends pipelined pings on demand and discards the
// answers. With no kernel to pay for, the inspector's share is as large as it can be.
type feed struct {
	net.Conn
	unaccepted chan net.Conn
	orders     chan int
	done       chan time.Duration
	began      time.Time
	left       int
}

func newFeed(t testing.TB, a *app.App) *feed {
	f := &feed{unaccepted: make(chan net.Conn, 1), orders: make(chan int), done: make(chan time.Duration)}
	f.unaccepted <- f
	serveOn(t, a, feedListener{f})
	<-f.done
	t.Cleanup(func() { close(f.orders) })
	return f
}

// send returns how long so many batches took to answer.
func (f *feed) send(batches int) time.Duration {
	f.orders <- batches
	return <-f.done
}

func (f *feed) Read(p []byte) (int, error) {
	if f.left == 0 {
		f.done <- time.Since(f.began)
		if f.left = <-f.orders; f.left == 0 {
			f.left = -1
		}
		f.began = time.Now()
	}
	if f.left < 0 {
		return 0, io.EOF
	}
	f.left--
	return copy(p, pings), nil
}

func (*feed) Write(p []byte) (int, error)      { return len(p), nil }
func (*feed) Close() error                     { return nil }
func (*feed) RemoteAddr() net.Addr             { return new(net.TCPAddr) }
func (*feed) SetReadDeadline(time.Time) error  { return nil }
func (*feed) SetWriteDeadline(time.Time) error { return nil }

type feedListener struct{ *feed }

func (l feedListener) Accept() (net.Conn, error) {
	if c := <-l.unaccepted; c != nil {
		return c, nil
	}
	return nil, net.ErrClosed
}

func (l feedListener) Close() error {
	select {
	case l.unaccepted <- nil:
	default:
	}
	return nil
}

func (feedListener) Addr() net.Addr { return new(net.TCPAddr) }

func TestAnUnwatchedRequestAllocatesNoMore(t *testing.T) {
	// Under the race detector pools drop items at random, so the counts are not whole.
	perRequest := func(a *app.App) float64 {
		f := newFeed(t, a)
		return testing.AllocsPerRun(5, func() { f.send(100) }) / (100 * depth)
	}
	if without, with := perRequest(pingApp()), perRequest(inspected(inspector.Options{})); with > without+0.5 || with < 1 {
		t.Errorf("a request allocates %.2f times with the inspector, and %.2f without", with, without)
	}
}

// BenchmarkUnwatched has the two apps take short turns, and reports medians, so that whatever else
// the machine does counts for neither.
func BenchmarkUnwatched(b *testing.B) {
	const batches = 10
	plain, mounted := newFeed(b, pingApp()), newFeed(b, inspected(inspector.Options{}))
	perRequest := func(f *feed) float64 {
		return float64(f.send(batches)) / (batches * depth)
	}
	var withouts, withs, losses []float64
	for b.Loop() {
		without, with := perRequest(plain), perRequest(mounted)
		with, without = (with+perRequest(mounted))/2, (without+perRequest(plain))/2 // and in the other order
		withouts, withs, losses = append(withouts, without), append(withs, with), append(losses, 100*(1-without/with))
	}
	b.ReportMetric(0, "ns/op")
	for unit, all := range map[string][]float64{"ns/request-without": withouts, "ns/request-with": withs, "%-throughput-lost": losses} {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2], unit)
	}
}
