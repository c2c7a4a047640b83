package procs

import (
	"os"
	"runtime"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/sys/unix"
)

func nice(thread int) int {
	raw, _ := unix.Getpriority(unix.PRIO_PROCESS, thread)
	return 20 - raw
}

func TestAThreadYieldsOnlyWhileThatCostsLittle(t *testing.T) {
	ordinary, done := nice(os.Getpid()), make(chan struct{})
	GoOnThread(false, func(thread *Thread) {
		defer close(done)
		low := min(ordinary+niceStep, nicest)
		ran, waited := thread.ran, thread.waited
		for i, step := range []struct {
			wall, cpu time.Duration
			stay      bool
			nice      int
		}{
			{window, window / 10, true, ordinary},
			{window, window / 2, true, ordinary},
			{window, window, true, low},
			{window, window / 2, true, low},
			{window / 2, 0, true, low}, // too short to judge
			{window / 2, window / 10, false, low},
		} {
			ran, waited = ran+step.cpu, waited+step.wall-step.cpu
			if stay := !thread.judge(ran, waited); stay != step.stay || nice(unix.Gettid()) != step.nice {
				t.Errorf("step %d: stay is %v, at niceness %d", i, stay, nice(unix.Gettid()))
			}
		}
	})
	<-done
}

func TestOnlyTheWorkersThreadIsDemoted(t *testing.T) {
	before := nice(os.Getpid())
	for range 50 { // enough to land on the main thread
		got := make(chan int)
		GoOnThread(true, func(*Thread) { got <- nice(unix.Gettid()) })
		if got, want := <-got, min(before+niceStep, nicest); got != want {
			t.Fatalf("the worker's niceness is %d, want %d", got, want)
		}
	}
	if after := nice(os.Getpid()); after != before {
		t.Errorf("the main thread's niceness went from %d to %d", before, after)
	}
}

func TestCgroupQuota(t *testing.T) {
	for name, tt := range map[string]struct {
		files map[string]string
		want  float64
	}{
		"no cgroups": {nil, 0},
		"no quota":   {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "max 100000\n"}, 0},
		"container":  {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "150000 100000\n"}, 1.5},
		"a tighter parent": {map[string]string{
			"proc/self/cgroup":          "0::/a/b\n",
			"sys/fs/cgroup/a/b/cpu.max": "400000 100000\n",
			"sys/fs/cgroup/a/cpu.max":   "200000 100000\n",
		}, 2},
		"version 1": {map[string]string{
			"proc/self/cgroup":                    "5:memory:/x\n4:cpu,cpuacct:/docker/x\n",
			"sys/fs/cgroup/cpu/cpu.cfs_quota_us":  "50000\n",
			"sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
		}, 0.5},
	} {
		t.Run(name, func(t *testing.T) {
			root := fstest.MapFS{}
			for name, text := range tt.files {
				root[name] = &fstest.MapFile{Data: []byte(text)}
			}
			if got := cgroupQuota(root); got != tt.want {
				t.Errorf("got %v cores, want %v", got, tt.want)
			}
		})
	}
}

func TestSlicesAreSetAndRestored(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	slice := func() time.Duration {
		attr, err := unix.SchedGetAttr(0, 0)
		if err != nil || attr.Runtime == 0 {
			t.Skip("this kernel does not let a thread choose its slice")
		}
		return time.Duration(attr.Runtime)
	}
	before, niceBefore := slice(), nice(0)
	restore := ShortenSlices()
	short, mark := slice(), Computing()
	long := slice()
	mark.Clear()
	cleared := slice()
	if restore(); short != shortSlice || long != longSlice || cleared != shortSlice || slice() != before || nice(0) != niceBefore {
		t.Errorf("the slices were %v, %v, %v, %v and %v, at niceness %d", before, short, long, cleared, slice(), nice(0))
	}
}
