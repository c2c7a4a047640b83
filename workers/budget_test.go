package workers_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

// On a bubble's clock, a sleep stands for a computation.

// onRoute runs f as a task whose work is booked to a route.
func onRoute(c loop.Context, route string, f func(*loop.Task)) {
	scope := new(loop.Scope)
	loop.Go(scope.Open(loop.Of(c).Label(route), nil), func(t *loop.Task) error { f(t); return nil })
}

// keepBusy has clients of a route ask for jobs of length d, one after another, until the deadline.
func keepBusy(c loop.Context, route string, clients int, d time.Duration, deadline time.Time) {
	for range clients {
		onRoute(c, route, func(t *loop.Task) {
			for time.Now().Before(deadline) {
				_ = workers.DoCPU(t, func(context.Context) error { time.Sleep(d); return nil }).Err(t)
			}
		})
	}
}

// chunks computes for total, a millisecond at a time.
func chunks(total time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		for range total / time.Millisecond {
			if err := workers.Pace(ctx); err != nil {
				return err
			}
			time.Sleep(time.Millisecond)
		}
		return nil
	}
}

func withBudget(t *testing.T, slots int, f func(t *testing.T, c *loop.Task, pools *workers.Pools)) {
	t.Helper()
	inBubble(t, func(t *testing.T, c *loop.Task, _ *workers.Pool) {
		pools := workers.Of(loop.Of(c))
		pools.Configure(workers.Options{Workers: slots}, workers.Options{})
		f(t, c, pools)
	})
}

func TestRoutesShareTheBudgetEvenly(t *testing.T) {
	withBudget(t, 2, func(t *testing.T, c *loop.Task, pools *workers.Pools) {
		keepBusy(c, "earlier", 2, time.Second, time.Now().Add(time.Hour)) // must earn the others no credit
		wantErr(t, "sleep", loop.Sleep(c, 2*time.Hour), nil)
		before := pools.Budget()[0].Time

		const period = 30 * time.Second
		end := time.Now().Add(period)
		keepBusy(c, "earlier", 50, 150*time.Millisecond, end)
		keepBusy(c, "short", 2, 10*time.Millisecond, end)
		for range 4 {
			onRoute(c, "export", func(t *loop.Task) {
				limited, cancel := loop.WithTimeout(t, period)
				defer cancel()
				_ = workers.DoIO(limited, chunks(time.Hour)).Err(t)
			})
		}
		wantErr(t, "sleep", loop.Sleep(c, period), nil)
		uses := pools.Budget()
		uses[0].Time -= before
		for _, use := range uses {
			if part := use.Time.Seconds() / period.Seconds(); len(uses) != 3 || part < 0.6 || part > 0.85 {
				t.Errorf("%+v had %.2f of the 2 slots, among %d", use, part, len(uses))
			}
		}
	})
}

func TestLongWorkLetsALoginIn(t *testing.T) {
	for name, start := range map[string]func(loop.Context, func(context.Context) error) *loop.Promise[loop.Void]{
		"CPU jobs": workers.DoCPU, "shares": workers.DoIO,
	} {
		t.Run(name, func(t *testing.T) {
			withBudget(t, 2, func(t *testing.T, c *loop.Task, _ *workers.Pools) {
				for range 8 {
					onRoute(c, "export", func(task *loop.Task) { wantErr(t, "export", start(task, chunks(time.Second)).Err(task), nil) })
				}
				wantErr(t, "sleep", loop.Sleep(c, 500*time.Millisecond), nil)
				began := time.Now()
				if wantErr(t, "login", workers.DoCPU(c, nothing).Err(c), nil); time.Since(began) > 5*time.Millisecond {
					t.Errorf("the login waited %v", time.Since(began))
				}
			})
		})
	}
}

func TestJobsThatFillThePoolDoNotStopOtherWork(t *testing.T) {
	withBudget(t, 2, func(t *testing.T, c *loop.Task, pools *workers.Pools) {
		gate := make(chan struct{})
		defer close(gate)
		for range 3 {
			workers.DoCPU(c, gated(gate))
		}
		began := time.Now()
		if wantErr(t, "quick work", workers.DoIO(c, chunks(time.Millisecond)).Err(c), nil); time.Since(began) != time.Millisecond {
			t.Errorf("quick work took %v", time.Since(began))
		}
		var long []loop.Waiter
		for range 3 {
			onRoute(c, "export", func(t *loop.Task) { long = append(long, workers.DoIO(t, chunks(time.Second))) })
		}
		wantErr(t, "sleep", loop.Sleep(c, time.Second), nil)
		if s := pools.CPU.Stats(); s.Running != 3 {
			t.Errorf("want the two jobs and one share: %+v", s)
		}
		if wantErr(t, "long work", loop.Join(c, long...), nil); time.Since(began) > 3500*time.Millisecond {
			t.Errorf("3 s of work took %v", time.Since(began))
		}
	})
}

func TestWorkThatBlocksLosesItsShare(t *testing.T) {
	for _, rests := range []bool{false, true} {
		withBudget(t, 1, func(t *testing.T, c *loop.Task, pools *workers.Pools) {
			gate := make(chan struct{})
			defer close(gate)
			workers.DoIO(c, func(ctx context.Context) error {
				if err := chunks(2 * time.Millisecond)(ctx); rests && err == nil {
					workers.Rest(ctx)
				}
				return gated(gate)(ctx)
			})
			wantErr(t, "sleep", loop.Sleep(c, 3*time.Millisecond), nil)
			if held := pools.CPU.Stats().Running == 1; held == rests {
				t.Errorf("rests: %v; holds a share: %v", rests, held)
			}
			wantErr(t, "a job", workers.DoCPU(c, nothing).Err(c), nil)
		})
	}
}

// However work is mixed and cancelled, at most one piece more than the pool's width computes, and all is given back.
func TestTheBudgetHolds(t *testing.T) {
	const slots = 3
	for seed := range uint64(30) {
		withBudget(t, slots, func(t *testing.T, c *loop.Task, pools *workers.Pools) {
			random := rand.New(rand.NewPCG(seed, 2))
			var computing atomic.Int32
			compute := func(d time.Duration) {
				if n := computing.Add(1); n > slots+1 {
					t.Errorf("seed %d: %d compute at once", seed, n)
				}
				time.Sleep(d)
				computing.Add(-1)
			}
			var all []*loop.Promise[loop.Void]
			for range 40 {
				steps, limit := 1+random.IntN(200), time.Duration(1+random.IntN(2000))*time.Millisecond
				whole := func(context.Context) error { compute(time.Duration(steps) * time.Millisecond); return nil }
				paced := func(ctx context.Context) error {
					_ = workers.Pace(ctx)
					time.Sleep(2 * time.Millisecond) // past the free time
					for i := 0; i < steps && workers.Pace(ctx) == nil; i++ {
						if compute(time.Millisecond); i%7 == 0 {
							workers.Rest(ctx)
						}
					}
					return nil
				}
				kind := random.IntN(3)
				onRoute(c, fmt.Sprint("route ", random.IntN(4)), func(t *loop.Task) {
					limited, cancel := loop.WithTimeout(t, limit)
					defer cancel()
					all = append(all, []func() *loop.Promise[loop.Void]{
						func() *loop.Promise[loop.Void] { return workers.DoCPU(limited, whole) },
						func() *loop.Promise[loop.Void] { return workers.DoCPU(limited, paced) },
						func() *loop.Promise[loop.Void] { return workers.DoIO(limited, paced) },
					}[kind]())
				})
			}
			wantErr(t, "all", loop.AllSettled(c, all...).Err(c), nil)
			for _, s := range pools.Stats() {
				if s.Running+s.Queued != 0 {
					t.Errorf("seed %d: %+v", seed, s)
				}
			}
		})
	}
}

func TestComputeNeedsNoTurn(t *testing.T) {
	withBudget(t, 1, func(t *testing.T, c *loop.Task, pools *workers.Pools) {
		answer := func(context.Context) (int, error) { return 42, nil }
		got := make(chan int)
		go func() { n, _ := workers.Compute(c, answer); got <- n }()
		offLoop := <-got // this task keeps the loop meanwhile
		if onLoop, err := workers.Compute(c, answer); offLoop != 42 || onLoop != 42 || err != nil || pools.CPU.Stats().Finished != 2 {
			t.Errorf("got %d, %d and %v: %+v", offLoop, onLoop, err, pools.CPU.Stats())
		}
	})
}

// hungHosts answers at once for one host, and never for the others.
type hungHosts struct{}

func (hungHosts) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Host != "up.test" {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("up"))}, nil
}

func TestHungDestinationsStarveNoOther(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	wantErr(t, "write", os.WriteFile(file, []byte("text"), 0o600), nil)
	withBudget(t, 1, func(t *testing.T, c *loop.Task, pools *workers.Pools) {
		hung, cancel := loop.WithCancel(c)
		defer cancel()
		fetch := func(c loop.Context, host string) *loop.Promise[*workers.Response] {
			return workers.Fetch(c, workers.Request{URL: "http://" + host, Client: &http.Client{Transport: hungHosts{}}})
		}
		for range 6000 + 1024 {
			fetch(hung, "down.test")
		}
		err := fetch(hung, "down.test").Err(c)
		if !errors.Is(err, workers.ErrOverloaded) || !strings.Contains(err.Error(), "for http://down.test") {
			t.Errorf("past the bound: %v", err)
		}
		for range 2000 + 1 {
			workers.DoIO(hung, gated(nil))
		}
		if s := pools.IO.Stats(); s.Running != 8000 || s.Queued != 1025 {
			t.Errorf("%+v", s)
		}
		began := time.Now()
		wantErr(t, "others", loop.Join(c, fetch(c, "up.test"), workers.ReadFile(c, file, 0), workers.DoIO(c, nothing)), nil)
		if time.Since(began) != 0 {
			t.Errorf("they waited %v", time.Since(began))
		}
	})
}
