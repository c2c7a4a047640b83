package workers_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

var errJob = errors.New("the job failed")

func TestJobsRunOffTheLoopAndReturnTheirResult(t *testing.T) {
	inBubble(t, func(t *testing.T, c *loop.Task, pool *workers.Pool) {
		offLoop := func(context.Context) (bool, error) { return !loop.Of(c).Held(), nil }
		got, err := loop.All(c, workers.CPU(c, offLoop), workers.IO(c, offLoop), workers.Run(c, pool, offLoop)).Await(c)
		if err != nil || !slices.Equal(got, []bool{true, true, true}) {
			t.Errorf("off the loop: %v, %v", got, err)
		}
		fail := func(context.Context) error { return errJob }
		wantErr(t, "DoCPU", workers.DoCPU(c, fail).Err(c), errJob)
		wantErr(t, "DoIO", workers.DoIO(c, fail).Err(c), errJob)
		wantErr(t, "Do", workers.Do(c, pool, fail).Err(c), errJob)
		for _, s := range workers.Of(loop.Of(c)).Stats() {
			if s.Finished != 2 || s.Failed != 1 {
				t.Errorf("%+v", s)
			}
		}
	})
}

func TestRunWaitsForAJobThatNobodyAwaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finished := false
		onLoop(t, func(c *loop.Task) {
			workers.DoIO(c, func(ctx context.Context) error {
				time.Sleep(time.Hour)
				finished = ctx.Err() == nil
				return nil
			})
		})
		if !finished {
			t.Error("the job did not finish undisturbed")
		}
	})
}

func TestPoolIsBoundedAndFirstComeFirstServed(t *testing.T) {
	inBubble(t, func(t *testing.T, c *loop.Task, pool *workers.Pool) {
		gate := make(chan struct{})
		var order []int // The pool's one worker is its only writer.
		var jobs []loop.Waiter
		for i := range 3 {
			jobs = append(jobs, workers.Do(c, pool, func(ctx context.Context) error {
				order = append(order, i)
				return gated(gate)(ctx)
			}))
		}
		synctest.Wait()
		wantErr(t, "past the backlog", workers.Do(c, pool, nothing).Err(c), workers.ErrOverloaded)
		if s := pool.Stats(); s.Running != 1 || s.Queued != 2 || s.Refused != 1 {
			t.Errorf("%+v", s)
		}
		close(gate)
		wantErr(t, "admitted jobs", loop.Join(c, jobs...), nil)
		wantErr(t, "once there is room", workers.Do(c, pool, nothing).Err(c), nil)
		if !slices.Equal(order, []int{0, 1, 2}) {
			t.Errorf("ran in the order %v", order)
		}
	})
}

func TestAFullPoolDelaysNoOther(t *testing.T) {
	inBubble(t, func(t *testing.T, c *loop.Task, named *workers.Pool) {
		pools := workers.Of(loop.Of(c))
		pools.Configure(workers.Options{Workers: 2}, workers.Options{Workers: 64})
		all := []*workers.Pool{pools.CPU, pools.IO, named}
		for i, width := range []int{2, 64, 1} {
			gate := make(chan struct{})
			var jobs []loop.Waiter
			for range width + 1 {
				jobs = append(jobs, workers.Do(c, all[i], gated(gate)))
			}
			synctest.Wait()
			if s := all[i].Stats(); s.Running != width || s.Queued != 1 {
				t.Errorf("%+v", s)
			}
			for _, other := range slices.Delete(slices.Clone(all), i, i+1) {
				wantErr(t, other.Stats().Name, workers.Do(c, other, nothing).Err(c), nil)
			}
			close(gate)
			wantErr(t, "gated jobs", loop.Join(c, jobs...), nil)
		}
	})
}

func TestConfigureResizesABusyPool(t *testing.T) {
	inBubble(t, func(t *testing.T, c *loop.Task, _ *workers.Pool) {
		pools := workers.Of(loop.Of(c))
		pools.Configure(workers.Options{Workers: 1}, workers.Options{})
		gates := []chan struct{}{make(chan struct{}), make(chan struct{})}
		for i := range 6 {
			workers.DoCPU(c, gated(gates[i/3]))
		}
		expect := func(running, queued int) {
			synctest.Wait()
			if s := pools.CPU.Stats(); s.Running != running || s.Queued != queued {
				t.Errorf("want %d running and %d queued: %+v", running, queued, s)
			}
		}
		expect(1, 5)
		pools.Configure(workers.Options{Workers: 3}, workers.Options{})
		expect(3, 3)
		pools.Configure(workers.Options{Workers: 1}, workers.Options{})
		close(gates[0])
		expect(1, 2)
		close(gates[1])
		expect(0, 0)
	})
}

func TestCancelBThenAAndCStillFinishes(t *testing.T) {
	inBubble(t, func(t *testing.T, c *loop.Task, pool *workers.Pool) {
		ca, cancelA := loop.WithCancel(c)
		cb, cancelB := loop.WithCancel(c)
		jobA := workers.Do(ca, pool, gated(nil))
		jobB := workers.Do(cb, pool, func(context.Context) error { t.Error("B ran"); return nil })
		jobC := workers.Run(c, pool, func(context.Context) (string, error) { return "C", nil })
		synctest.Wait()

		cancelB()
		wantErr(t, "B", jobB.Err(c), context.Canceled)
		if s := pool.Stats(); s.Running != 1 || s.Queued != 1 || s.Canceled != 1 {
			t.Errorf("after B: %+v", s)
		}
		cancelA()
		wantErr(t, "A", jobA.Err(c), context.Canceled)
		if got, err := jobC.Await(c); got != "C" || err != nil {
			t.Errorf("C: %q, %v", got, err)
		}
	})
}

func TestAJobOfACancelledContextNeverRuns(t *testing.T) {
	inBubble(t, func(t *testing.T, c *loop.Task, pool *workers.Pool) {
		dead, cancel := loop.WithCancel(c)
		cancel()
		err := workers.Do(dead, pool, func(context.Context) error { t.Error("it ran"); return nil }).Err(c)
		wantErr(t, "job", err, context.Canceled)
	})
}

func TestACancelledAwait(t *testing.T) {
	stubborn := func(context.Context) (string, error) { time.Sleep(time.Minute); return "written", nil }
	for _, tc := range []struct {
		name  string
		await func(c, soon loop.Context, pool *workers.Pool) (string, error)
		want  string
		err   error
		after time.Duration
	}{
		{"waits for the real result of its own running job", func(_, soon loop.Context, pool *workers.Pool) (string, error) {
			return workers.Run(soon, pool, stubborn).Await(soon)
		}, "written", nil, time.Minute},
		{"does not wait through All", func(_, soon loop.Context, pool *workers.Pool) (string, error) {
			return "", loop.All(soon, workers.Run(soon, pool, stubborn)).Err(soon)
		}, "", context.DeadlineExceeded, time.Second},
		{"does not wait for a detached job", func(c, soon loop.Context, pool *workers.Pool) (string, error) {
			return workers.Run(loop.Detach(c), pool, stubborn).Await(soon)
		}, "", context.DeadlineExceeded, time.Second},
		{"withdraws its own queued job, and says why", func(c, soon loop.Context, pool *workers.Pool) (string, error) {
			workers.Run(c, pool, stubborn)
			return workers.Run(c, pool, stubborn).Await(soon)
		}, "", context.DeadlineExceeded, time.Second},
		{"cancels its own running job, and says why", func(c, soon loop.Context, pool *workers.Pool) (string, error) {
			return "", workers.Do(c, pool, gated(nil)).Err(soon)
		}, "", context.DeadlineExceeded, time.Second},
		{"keeps the job's own error", func(c, soon loop.Context, pool *workers.Pool) (string, error) {
			return "", workers.Do(c, pool, func(ctx context.Context) error { <-ctx.Done(); return errJob }).Err(soon)
		}, "", errJob, time.Second},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				onLoop(t, func(c *loop.Task) {
					soon, cancel := loop.WithTimeout(c, time.Second)
					defer cancel()
					began := time.Now()
					got, err := tc.await(c, soon, workers.NewPool(loop.Of(c), "one", workers.Options{Workers: 1}))
					if took := time.Since(began); got != tc.want || !errors.Is(err, tc.err) || took != tc.after {
						t.Errorf("got %q, %v after %v; want %q, %v after %v", got, err, took, tc.want, tc.err, tc.after)
					}
				})
			})
		})
	}
}

func TestACancelledWaiterLeavesAnotherTasksJobAlone(t *testing.T) {
	inBubble(t, func(t *testing.T, c *loop.Task, pool *workers.Pool) {
		gate := make(chan struct{})
		job := workers.Do(c, pool, gated(gate))
		soon, cancel := loop.WithTimeout(c, time.Second)
		defer cancel()
		waiter := loop.Go(soon, func(c *loop.Task) error { return job.Err(c) })
		wantErr(t, "the waiter", waiter.Err(c), context.DeadlineExceeded)
		synctest.Wait()
		close(gate)
		wantErr(t, "the job", job.Err(c), nil)
	})
}

func TestAPanicFailsOnlyItsOwnJob(t *testing.T) {
	for name, die := range map[string]func(){
		"panic":  func() { panic("boom") },
		"Goexit": runtime.Goexit,
	} {
		for _, low := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, low priority %v", name, low), func(t *testing.T) {
				failures := onLoop(t, func(c *loop.Task) {
					pool := workers.NewPool(loop.Of(c), "one", workers.Options{Workers: 1, LowPriority: low})
					gate := make(chan struct{})
					bad := workers.Do(c, pool, func(context.Context) error { <-gate; die(); return nil })
					next := workers.Do(c, pool, nothing)
					close(gate)
					if p, ok := errors.AsType[*loop.PanicError](bad.Err(c)); !ok || !strings.Contains(p.Stack, "pool_test.go") {
						t.Errorf("want a PanicError with the job's stack, got %#v", bad.Err(c))
					}
					wantErr(t, "the next job", next.Err(c), nil)
					if s := pool.Stats(); s.Finished != 2 || s.Failed != 1 || s.Running != 0 {
						t.Errorf("%+v", s)
					}
				})
				if len(failures) != 1 {
					t.Errorf("want one report, got %v", failures)
				}
			})
		}
	}
}

func TestAnUnobservedFailureIsReported(t *testing.T) {
	failures := onLoop(t, func(c *loop.Task) { workers.DoIO(c, func(context.Context) error { return errJob }) })
	if len(failures) != 1 || !errors.Is(failures[0].Err, errJob) {
		t.Errorf("reported: %v", failures)
	}
}

func TestStats(t *testing.T) {
	inBubble(t, func(t *testing.T, c *loop.Task, pool *workers.Pool) {
		var jobs []loop.Waiter
		for _, d := range []time.Duration{3 * time.Second, 2 * time.Second, time.Second} {
			jobs = append(jobs, workers.Do(c, pool, func(context.Context) error { time.Sleep(d); return nil }))
		}
		wantErr(t, "sleep", loop.Sleep(c, time.Second), nil)
		want := workers.Stats{Name: "one", Workers: 1, Backlog: 2, Running: 1, Queued: 2, Lag: time.Second}
		if got := pool.Stats(); got != want {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
		wantErr(t, "jobs", loop.Join(c, jobs...), nil)
		want = workers.Stats{
			Name: "one", Workers: 1, Backlog: 2, Finished: 3,
			Wait: 8 * time.Second, LongestWait: 5 * time.Second, Run: 6 * time.Second, LongestRun: 3 * time.Second,
		}
		all := workers.Of(loop.Of(c)).Stats()
		if len(all) != 3 || all[0].Name != "cpu" || all[1].Name != "io" || all[2] != want {
			t.Errorf("got  %+v\nwant cpu, io and %+v", all, want)
		}
	})
}

func TestProgressArrivesOnTheLoopInOrderBeforeTheResult(t *testing.T) {
	inBubble(t, func(t *testing.T, c *loop.Task, pool *workers.Pool) {
		received := 0
		var sent atomic.Int32
		send := workers.Progress(c, func(c *loop.Task, n int) {
			if n != received || !loop.Of(c).Held() {
				t.Errorf("message %d came as number %d, or off the loop", n, received)
			}
			received++
		})
		job := workers.Do(c, pool, func(context.Context) error {
			for n := range 500 {
				send(n)
				sent.Add(1)
			}
			return nil
		})
		synctest.Wait() // This task keeps the loop, so the job has to stop.
		if n := sent.Load(); n != 64 {
			t.Errorf("the job got %d messages ahead", n)
		}
		if err := job.Err(c); err != nil || received != 500 {
			t.Errorf("%d messages came before the result, %v", received, err)
		}
	})
}

func TestProgressArrivesFromAJobThatRunsOn(t *testing.T) {
	inBubble(t, func(t *testing.T, c *loop.Task, pool *workers.Pool) {
		request, end := loop.WithTimeout(c, time.Hour)
		received := 0
		send := workers.Progress(request, func(*loop.Task, int) { received++ })
		job := workers.Do(request, pool, func(context.Context) error {
			<-request.Done()
			for n := range 500 {
				send(n)
			}
			return nil
		})
		end()
		if err := job.Err(c); err != nil || received != 500 {
			t.Errorf("%d messages came, %v", received, err)
		}
	})
}

func TestCancellingFreesAJobThatWaitsToSendProgress(t *testing.T) {
	inBubble(t, func(t *testing.T, c *loop.Task, pool *workers.Pool) {
		inner, cancel := loop.WithCancel(c)
		send := workers.Progress(inner, func(*loop.Task, int) {})
		workers.Do(inner, pool, func(context.Context) error {
			for n := range 500 {
				send(n)
			}
			return nil
		})
		synctest.Wait()
		cancel()
		synctest.Wait()
		if s := pool.Stats(); s.Finished != 1 {
			t.Errorf("%+v", s)
		}
	})
}

func TestCloseCancelsJobsAndWaitsForThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := loop.New(loop.Options{})
		pool := workers.NewPool(l, "one", workers.Options{Workers: 1})
		gate := make(chan struct{})
		var running, queued *loop.Promise[loop.Void]
		wantErr(t, "Do", l.Do(t.Context(), func(c *loop.Task) error {
			running = workers.Do(loop.Detach(c), pool, func(ctx context.Context) error { <-ctx.Done(); <-gate; return nil })
			queued = workers.Do(loop.Detach(c), pool, nothing)
			return nil
		}), nil)
		synctest.Wait()

		limited, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantErr(t, "while a job runs", l.Close(limited), context.DeadlineExceeded)
		close(gate)
		wantErr(t, "once it has ended", l.Close(t.Context()), nil)
		workers.NewPool(l, "late", workers.Options{})
		wantErr(t, "again", l.Close(t.Context()), nil)
		if running.State() != loop.Fulfilled || queued.State() != loop.Rejected {
			t.Errorf("the running job is %v and the queued one %v", running.State(), queued.State())
		}
	})
}

func TestMistakesPanicWithAnExplanation(t *testing.T) {
	inBubble(t, func(t *testing.T, c *loop.Task, pool *workers.Pool) {
		l := loop.Of(c)
		expect := func(want string, mistake func()) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got panic %q, want %q in it", got, want)
				}
			}()
			mistake()
		}
		expect(`a pool named "io"`, func() { workers.NewPool(l, "io", workers.Options{}) })
		expect("must not be negative", func() { workers.NewPool(l, "new", workers.Options{Workers: -1}) })
		expect("sent on the loop", func() { workers.Progress(c, func(*loop.Task, int) {})(1) })
		wantErr(t, "job", workers.Do(c, pool, func(context.Context) error {
			expect("workers.CPU", func() { workers.DoCPU(c, nothing) })
			return nil
		}).Err(c), nil)
	})
}

// Cancellation races with the workers here, on the real clock.
func TestEveryJobEndsExactlyOnce(t *testing.T) {
	const jobs, width = 3000, 3
	onLoop(t, func(c *loop.Task) {
		pool := workers.NewPool(loop.Of(c), "small", workers.Options{Workers: width, Backlog: 16})
		r := rand.New(rand.NewPCG(1, 2))
		var active, ran atomic.Int64
		var promises []*loop.Promise[loop.Void]
		for range jobs {
			inner, cancel := loop.WithCancel(c)
			defer cancel()
			promises = append(promises, workers.Do(inner, pool, func(context.Context) error {
				defer active.Add(-1)
				if active.Add(1) > width {
					t.Error("too many jobs at once")
				}
				ran.Add(1)
				runtime.Gosched()
				return nil
			}))
			switch r.IntN(8) {
			case 0, 1:
				cancel()
			case 2:
				go cancel()
			case 3:
				_ = promises[len(promises)-1].Err(c) // Counted below.
			}
		}
		var want workers.Stats
		for _, p := range promises {
			switch err := p.Err(c); {
			case err == nil:
				want.Finished++
			case errors.Is(err, workers.ErrOverloaded):
				want.Refused++
			case errors.Is(err, context.Canceled):
				want.Canceled++
			}
		}
		s := pool.Stats()
		if s.Finished != want.Finished || s.Finished != ran.Load() || s.Refused != want.Refused || s.Canceled != want.Canceled ||
			s.Finished+s.Refused+s.Canceled != jobs || s.Running+s.Queued != 0 {
			t.Errorf("%d ran\nthe pool says     %+v\nthe promises say %+v", ran.Load(), s, want)
		}
	})
}
