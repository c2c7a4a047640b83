package workers_test

import (
	"context"
	"os"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

func TestOnlyAStarvedWorkerReturnsToOrdinaryPriority(t *testing.T) {
	ordinary, _ := unix.Getpriority(unix.PRIO_PROCESS, os.Getpid())
	var allowed, oneCore unix.CPUSet
	if _, err := os.Stat("/proc/self/schedstat"); err != nil || ordinary <= 10 || unix.SchedGetaffinity(0, &allowed) != nil {
		t.Skip("this system cannot starve a thread, or does not tell")
	}
	for core := 0; oneCore.Count() == 0; core++ {
		if allowed.IsSet(core) {
			oneCore.Set(core)
		}
	}
	priority := func(c *loop.Task, pool *workers.Pool, work func()) int {
		got, err := workers.Run(c, pool, func(context.Context) (int, error) {
			work()
			return unix.Getpriority(unix.PRIO_PROCESS, unix.Gettid())
		}).Await(c)
		wantErr(t, "job", err, nil)
		return got
	}
	options := workers.Options{Workers: 1, LowPriority: true}

	inBubble(t, func(t *testing.T, c *loop.Task, _ *workers.Pool) {
		pool := workers.NewPool(loop.Of(c), "waits", options)
		for range 2 {
			if got := priority(c, pool, func() { time.Sleep(time.Minute) }); got != ordinary-10 {
				t.Errorf("a worker that only waits has priority %d, where %d is ordinary", got, ordinary)
			}
		}
	})

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	var over atomic.Bool
	defer over.Store(true)
	go func() { // an ordinary thread that wants the worker's core
		runtime.LockOSThread()
		_ = unix.SchedSetaffinity(0, &oneCore)
		for !over.Load() {
		}
	}()
	onLoop(t, func(c *loop.Task) {
		pool := workers.NewPool(loop.Of(c), "starves", options)
		compute := func() {
			_ = unix.SchedSetaffinity(0, &oneCore)
			for began := time.Now(); time.Since(began) < 50*time.Millisecond; {
			}
		}
		for range 200 {
			if priority(c, pool, compute) == ordinary {
				return
			}
		}
		t.Error("a starved worker kept its low priority")
	})
}
