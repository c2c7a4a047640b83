package demo

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/oneloop-go/oneloop/internal/display"
	"github.com/oneloop-go/oneloop/loadtest"
)

const (
	pingRate       = 200 // a second
	slotWidth      = 25 * time.Millisecond
	requestTimeout = 30 * time.Second

	usualStallThreshold = 50 * time.Millisecond
	leastStallThreshold = 2 * time.Millisecond

	blocking, nonblocking = "/blocking", "/nonblocking"
)

// A runner measures scenarios. Each gets a fresh server, so that none inherits
// another's garbage.
type runner struct {
	argv     []string
	load     time.Duration
	progress *progress
}

// A subject is a running server, and the heavy request to send it.
type subject struct {
	*child
	scenario
	stallThreshold time.Duration
	payload        []byte
	answer         string
	cost           time.Duration // of one blocking request on an idle server
}

func (r *runner) compare(ctx context.Context, s scenario) (Comparison, error) {
	sub, err := r.prepare(ctx, s)
	if err != nil {
		return Comparison{}, err
	}
	defer sub.stop()

	c := Comparison{Name: s.name, Clients: s.clients(sub.cost), Answer: sub.answer, StallThresholdMS: display.Millis(sub.stallThreshold)}
	trial := r.trial
	if s.prime != "" {
		sub.stop()
		trial = r.trialAlone
	}
	if c.Blocking, err = trial(ctx, sub, blocking, c.Clients); err != nil {
		return c, err
	}
	c.Nonblocking, err = trial(ctx, sub, nonblocking, c.Clients)
	return c, err
}

func (r *runner) prepare(ctx context.Context, s scenario) (*subject, error) {
	defer r.progress.step(s.name+": warming up", nil)()
	sub, err := r.start(ctx, s, usualStallThreshold)
	if err != nil || sub.cost >= 2*usualStallThreshold {
		return sub, err
	}
	// On this machine one request is too quick for the watchdog to be sure of
	// catching it, though a queue of them freezes the server all the same.
	sub.stop()
	return r.start(ctx, s, max(sub.cost/3, leastStallThreshold).Truncate(time.Millisecond))
}

func (r *runner) start(ctx context.Context, s scenario, stallThreshold time.Duration) (*subject, error) {
	srv, err := startChild(ctx, r.argv, stallThreshold)
	if err != nil {
		return nil, err
	}
	sub := &subject{child: srv, scenario: s, stallThreshold: stallThreshold}
	if s.body != nil {
		sub.payload = s.body()
	}
	if err := sub.warm(ctx); err != nil {
		err = errors.Join(err, srv.died())
		srv.stop()
		return nil, err
	}
	return sub, nil
}

// warm has the server make what it makes on first use, checks that the two modes
// agree, and times one blocking request.
func (s *subject) warm(ctx context.Context) (err error) {
	if s.answer, err = s.call(ctx, nonblocking+s.path); err != nil {
		return err
	}
	s.cost = requestTimeout
	for range 2 { // the quicker of two, since a first call is often slow
		start := time.Now()
		answer, err := s.call(ctx, blocking+s.path)
		if err != nil {
			return err
		}
		if answer != s.answer {
			return fmt.Errorf("the modes disagree: blocking answers %q, non-blocking %q", answer, s.answer)
		}
		if s.cost = min(s.cost, time.Since(start)); s.cost > queuedWork {
			break // a second could not change the number of clients
		}
	}
	return nil
}

func (s *subject) header() http.Header {
	if s.payload == nil {
		return http.Header{}
	}
	return http.Header{"Content-Type": {"application/json"}}
}

// call returns a short answer as it is, and a long one as its size and digest.
func (s *subject) call(ctx context.Context, path string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, s.method, s.url+path, bytes.NewReader(s.payload))
	if err != nil {
		return "", err
	}
	req.Header = s.header()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: requestTimeout}
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	digest := sha256.New()
	head, err := io.ReadAll(io.LimitReader(io.TeeReader(resp.Body, digest), 1024))
	if err != nil {
		return "", err
	}
	answer := string(bytes.TrimSpace(head))
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s %s answered %d: %s", s.method, path, resp.StatusCode, display.Printable(answer))
	}
	rest, err := io.Copy(digest, resp.Body)
	if rest > 0 {
		answer = fmt.Sprintf("%d bytes with SHA-256 %x", int64(len(head))+rest, digest.Sum(nil))
	}
	return answer, err
}

// trialAlone runs a trial on a server of its own, since a process's peak memory never falls.
func (r *runner) trialAlone(ctx context.Context, s *subject, mode string, clients int) (t Trial, err error) {
	alone := *s
	if alone.child, err = startChild(ctx, r.argv, s.stallThreshold); err != nil {
		return t, err
	}
	defer alone.stop()
	if _, err := alone.call(ctx, nonblocking+s.prime); err != nil {
		return t, errors.Join(err, alone.died())
	}
	if t, err = r.trial(ctx, &alone, mode, clients); err != nil {
		return t, err
	}
	if t.PeakMemory, err = alone.stopForPeak(); err != nil {
		return t, fmt.Errorf("measure the server's memory: %w", err)
	}
	return t, nil
}

// trial pings before, during and after the heavy requests. The three are recorded
// apart, so that the quiet ends do not flatter the percentiles.
func (r *runner) trial(ctx context.Context, s *subject, mode string, clients int) (t Trial, err error) {
	quiet := r.load / 5
	live := newPulse()
	defer r.progress.step(s.name+": "+modeNames[mode], live)()

	ping := loadtest.Options{
		URL: s.url + "/ping", Rate: pingRate, Duration: quiet,
		Timeout: requestTimeout, Slot: slotWidth, Observe: live.ping,
	}
	heavy := loadtest.Options{
		URL: s.url + mode + s.path, Method: s.method, Header: s.header(), Body: s.payload,
		Concurrency: clients, Duration: r.load, Timeout: requestTimeout, Slot: slotWidth, Observe: live.heavy,
	}
	heavyDone := make(chan struct{})
	during := ping
	during.Duration, during.Stop = r.load+requestTimeout, heavyDone
	// The heavy requests wait for the first ping, or a busy machine could finish them before it.
	pinging := make(chan struct{})
	release := sync.OnceFunc(func() { close(pinging) })
	during.Observe = func(s loadtest.Sample) {
		release()
		live.ping(s)
	}

	if t.Before, err = loadtest.Run(ctx, ping); err != nil {
		return t, err
	}
	s.takeStalls() // the warm-up's

	var wg sync.WaitGroup
	var heavyErr error
	wg.Go(func() {
		defer close(heavyDone)
		<-pinging
		t.Heavy, heavyErr = loadtest.Run(ctx, heavy)
	})
	t.Ping, err = loadtest.Run(ctx, during)
	release()
	wg.Wait()
	if err = errors.Join(err, heavyErr); err != nil {
		return t, err
	}

	t.After, err = loadtest.Run(ctx, ping)
	t.Stalls = s.takeStalls()
	return t, errors.Join(err, s.died())
}

var modeNames = map[string]string{blocking: "blocking", nonblocking: "non-blocking"}
