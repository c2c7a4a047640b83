package loadtest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/loadtest"
)

const ms = time.Millisecond

func ExamplePlanned() {
	fmt.Println(loadtest.Planned(0, 200), loadtest.Planned(1, 200), loadtest.Planned(200, 200))
	// Output: 0s 5ms 1s
}

func TestPlannedNeitherDriftsNorOverflows(t *testing.T) {
	equal(t, "a day at 3 a second", loadtest.Planned(3*86400, 3), 24*time.Hour)
	equal(t, "a tiny rate", loadtest.Planned(1, 1e-30), math.MaxInt64)
}

// freezing answers in 1 ms, except that nothing moves from 1 s to 2 s.
func freezing() *mock {
	start := time.Now()
	return &mock{handle: func(conn net.Conn, _ *http.Request) {
		if at := time.Since(start); at >= time.Second && at < 2*time.Second {
			time.Sleep(2*time.Second - at)
		}
		time.Sleep(ms)
		say(conn, pong)
	}}
}

func slow(d time.Duration) *mock {
	return &mock{handle: func(conn net.Conn, _ *http.Request) {
		time.Sleep(d)
		say(conn, pong)
	}}
}

func silent() *mock {
	return &mock{handle: func(conn net.Conn, _ *http.Request) { _, _ = io.Copy(io.Discard, conn) }}
}

func TestAFreezeDelaysEveryRequestPlannedDuringIt(t *testing.T) {
	for _, maxConns := range []int{0, 1} {
		t.Run(fmt.Sprint("MaxConns ", maxConns), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				res := freezing().run(t.Context(), t, loadtest.Options{
					Rate: 100, Duration: 4 * time.Second, Slot: 10 * ms, MaxConns: maxConns,
				})
				equal(t, "ok", res.OK, 400)
				equal(t, "p50", res.Latency.P50, ms)
				equal(t, "max", res.Latency.Max, 1001*ms)
				if p99 := res.Latency.P99; p99 < 950*ms || p99 > 975*ms {
					t.Errorf("p99 = %v, want about 960ms", p99)
				}
				var late, answeredInFreeze int64
				for _, s := range res.Slots {
					if s.Latency.Max > 10*ms {
						late += s.Sent
					}
					if s.Start >= time.Second && s.Start < 2*time.Second {
						answeredInFreeze += s.Answered
					}
				}
				if late < 100 || late > 112 { // one connection also has a backlog to clear
					t.Errorf("%d late requests, want about 100", late)
				}
				equal(t, "answered during the freeze", answeredInFreeze, 0)
				equal(t, "notice of the connection limit",
					strings.Contains(strings.Join(res.Notices, ""), "connections were in use"), maxConns == 1)
			})
		})
	}
}

func TestClosedModelKeepsEachClientBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := slow(100 * ms)
		res := m.run(t.Context(), t, loadtest.Options{Concurrency: 4, Duration: time.Second})
		equal(t, "ok", res.OK, 40)
		equal(t, "throughput", res.Throughput(), 40)
		equal(t, "p99", res.Latency.P99, 100*ms)
		equal(t, "connections", m.dials.Load(), 4)
	})
}

func TestSteadyLoadReusesOneConnectionButNotAStaleOne(t *testing.T) {
	for rate, dials := range map[float64]int64{100: 1, 0.5: 3} {
		synctest.Test(t, func(t *testing.T) {
			m := slow(ms)
			m.run(t.Context(), t, loadtest.Options{Rate: rate, Duration: 6 * time.Second})
			equal(t, "connections", m.dials.Load(), dials)
		})
	}
}

func TestASilentServerGivesTimeoutsNotZeroLatency(t *testing.T) {
	for _, maxConns := range []int{0, 2} {
		synctest.Test(t, func(t *testing.T) {
			res := silent().run(t.Context(), t, loadtest.Options{
				Rate: 50, Duration: time.Second, Timeout: 2 * time.Second, MaxConns: maxConns,
			})
			equal(t, "timeouts", res.Errors[loadtest.CauseTimeout].Count, 50)
			equal(t, "p50", res.Latency.P50, 2*time.Second)
			equal(t, "elapsed", res.Elapsed, 2980*ms)
		})
	}
}

func TestCancellingEndsEveryRequestAtOnce(t *testing.T) {
	for want, opts := range map[int64]loadtest.Options{51: {Rate: 100}, 3: {Concurrency: 3}, 6: {Rate: 100, MaxConns: 5}} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 505*ms)
			defer cancel()
			res := silent().run(ctx, t, opts)
			equal(t, "sent", res.Sent, want)
			equal(t, "canceled", res.Errors[loadtest.CauseCanceled].Count, want)
			equal(t, "elapsed", res.Elapsed, 505*ms)
			equal(t, "slots", len(res.Slots), 6)
			equal(t, "interrupted", res.Interrupted, true)
		})
	}
}

func TestStopLetsRequestsFinish(t *testing.T) {
	for want, opts := range map[int64]loadtest.Options{11: {Rate: 100}, 3: {Concurrency: 3}} {
		synctest.Test(t, func(t *testing.T) {
			stop := make(chan struct{})
			time.AfterFunc(105*ms, func() { close(stop) })
			opts.Stop = stop
			res := slow(time.Second).run(t.Context(), t, opts)
			equal(t, "ok", res.OK, want)
			equal(t, "failed", res.Failed, 0)
		})
	}
}

func TestWarmupIsSentButNotRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := freezing()
		res := m.run(t.Context(), t, loadtest.Options{Rate: 100, Warmup: 3 * time.Second, Duration: time.Second})
		equal(t, "received", m.requests.Load(), 400)
		equal(t, "sent", res.Sent, 100)
		equal(t, "max", res.Latency.Max, ms)
	})
}

func TestJSON(t *testing.T) {
	type form struct {
		Version, Sent, OK, Failed int
		URL                       string
		Latency                   struct{ P50, P99, Max *float64 } `json:"latency_ms"`
		Slots                     []struct{ Sent int }
	}
	saved := func(t *testing.T, m *mock) (f form) {
		res := m.run(t.Context(), t, loadtest.Options{URL: "http://ann:secret@mock.test/?n=1&api_key=secret", Rate: 10, Duration: time.Second})
		data, err := json.Marshal(res)
		if err == nil {
			err = json.Unmarshal(data, &f)
		}
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	synctest.Test(t, func(t *testing.T) {
		f := saved(t, slow(1500*time.Microsecond))
		equal(t, "version", f.Version, loadtest.FormatVersion)
		equal(t, "counts", [4]int{f.Sent, f.OK, f.Failed, len(f.Slots)}, [4]int{10, 10, 0, 100})
		equal(t, "latency", [3]float64{*f.Latency.P50, *f.Latency.P99, *f.Latency.Max}, [3]float64{1.5, 1.5, 1.5})
		equal(t, "url", f.URL, "http://mock.test/?n=1&api_key=xxxxx")

		f = saved(t, answering("nonsense\r\n\r\n"))
		equal(t, "failed", f.Failed, 10)
		equal(t, "p99 without any answer", f.Latency.P99, nil)
	})
}

func TestBadOptions(t *testing.T) {
	const url = "http://mock.test/"
	for want, opts := range map[string]loadtest.Options{
		"must start with http://": {URL: "mock.test:8080/ping", Rate: 1},
		"has no host":             {URL: "http:///ping", Rate: 1},
		"port outside":            {URL: "http://ann:secret@mock.test:99999", Rate: 1},
		"invalid port":            {URL: "http://ann:secret@mock.test:8o", Rate: 1},
		"invalid method":          {URL: url, Method: "GET /", Rate: 1},
		"bad header name":         {URL: url, Header: http.Header{"A b": {"c"}}, Rate: 1},
		"line break":              {URL: url, Header: http.Header{"A": {"secret\r\nB: c"}}, Rate: 1},
		"a rate or a concurrency": {URL: url},
		"not both":                {URL: url, Rate: 1, Concurrency: 1},
		"rate NaN":                {URL: url, Rate: math.NaN()},
		"concurrency -1":          {URL: url, Concurrency: -1},
		"duration -1s":            {URL: url, Rate: 1, Duration: -time.Second},
		"more than 2000":          {URL: url, Rate: 1, Slot: ms},
	} {
		m := answering(pong)
		opts.Dial = m.dial
		_, runErr := loadtest.Run(t.Context(), opts)
		for _, err := range []error{runErr, opts.Validate()} {
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("error = %v, want %q and no secret", err, want)
			}
		}
		equal(t, "connections", m.dials.Load(), 0)
	}
}
