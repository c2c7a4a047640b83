package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	postedWords = 11
	dialers     = 512 // Subscribers connecting at once; more could overflow the listener's queue.
)

// fanOut posts words one at a time, and waits until every subscriber has each.
func fanOut(subscribers int) *load {
	return &load{name: "/events", run: func(ctx context.Context, _ *bench, p *process) (figures, error) {
		var times []float64
		grown, err := p.peakGrowth(func() (err error) {
			times, err = timeWords(ctx, p.url, subscribers)
			return err
		})
		if err != nil {
			return nil, err
		}
		return figures{fanOutTime: newSeries(times).Median, memoryEach: grown / 1024 / float64(subscribers)}, nil
	}}
}

// timeWords returns, for each word, the milliseconds from its POST until the last subscriber had it.
func timeWords(ctx context.Context, url string, subscribers int) (times []float64, err error) {
	var all sync.WaitGroup
	defer all.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	// A subscriber reports once when it is connected, and once for each word.
	reports, dialing := make(chan struct{}, subscribers), make(chan struct{}, dialers)
	awaitAll := func(what string) error {
		for n := range subscribers {
			select {
			case <-reports:
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-time.After(requestTimeout):
				return fmt.Errorf("only %d of %d subscribers got %s", n, subscribers, what)
			}
		}
		return nil
	}
	for range subscribers {
		all.Go(func() {
			dialing <- struct{}{}
			events, err := subscribe(ctx, url)
			<-dialing
			if err == nil {
				reports <- struct{}{}
				err = readWords(events, func() {
					select {
					case reports <- struct{}{}:
					case <-ctx.Done():
					}
				})
			}
			fail(fmt.Errorf("a subscriber: %w", err))
		})
	}
	if err := awaitAll("an answer"); err != nil {
		return nil, err
	}
	for i := range postedWords {
		start := time.Now()
		if err := transfer(ctx, http.MethodPost, url+"/remember/"+word(i), nil, io.Discard); err != nil {
			return nil, errors.Join(err, context.Cause(ctx))
		}
		if err := awaitAll(word(i)); err != nil {
			return nil, err
		}
		times = append(times, milliseconds(time.Since(start)))
	}
	return times, nil
}

func word(i int) string { return "word" + strconv.Itoa(i) }

// subscribe opens /events until ctx ends. An http.Client would add two goroutines to each subscriber.
func subscribe(ctx context.Context, url string) (io.Reader, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/events", nil)
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", req.URL.Host)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	if err := req.Write(conn); err != nil {
		return nil, err
	}
	res, err := http.ReadResponse(bufio.NewReader(conn), req) //nolint:bodyclose // It ends with conn.
	if err != nil {
		return nil, err
	}
	if res.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET /events: got %s", res.Status)
	}
	return res.Body, nil
}

// readWords calls got for each word, until one is out of turn or the stream ends. It never returns nil.
func readWords(events io.Reader, got func()) error {
	var name, data string
	lines := bufio.NewScanner(events)
	for next := 0; lines.Scan(); {
		switch field, value, _ := strings.Cut(lines.Text(), ": "); {
		case field == "event":
			name = value
		case field == "data":
			data = value
		case len(lines.Bytes()) > 0:
		case name != "word":
			name, data = "", ""
		case data != word(next):
			return fmt.Errorf("got the word %q, want %q", data, word(next))
		default:
			name, data, next = "", "", next+1
			got()
		}
	}
	return errors.Join(errors.New("the stream ended"), lines.Err())
}
