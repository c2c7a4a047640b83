package workers_test

import (
	"context"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

func TestAStarvedWorkerReturnsToOrdinaryPriority(t *testing.T) {
	ordinary, _ := unix.Getpriority(unix.PRIO_PROCESS, os.Getpid())
	synctest.Test(t, func(t *testing.T) {
		onLoop(t, func(c *loop.Task) {
			pool := workers.NewPool(loop.Of(c), "one", workers.Options{Workers: 1, LowPriority: true})
			starve := func(context.Context) (int, error) {
				time.Sleep(time.Minute) // in which it gets no time on a core
				return unix.Getpriority(unix.PRIO_PROCESS, unix.Gettid())
			}
			got, err := loop.All(c, workers.Run(c, pool, starve), workers.Run(c, pool, starve)).Await(c)
			if err != nil || got[0] != max(ordinary-10, 1) || got[1] != ordinary {
				t.Errorf("the priorities were %v, where %d is ordinary (%v)", got, ordinary, err)
			}
		})
	})
}
