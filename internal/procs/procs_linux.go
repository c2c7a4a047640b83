package procs

import (
	"fmt"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const (
	niceStep = 10
	nicest   = 19
)

// GoOnThread runs f in a new goroutine, on a thread of its own, which starts at low priority if
// low is set. The thread ends with f.
func GoOnThread(low bool, f func(*Thread)) { go occupy(low, f, nil) }

func occupy(low bool, f func(*Thread), settled chan<- struct{}) {
	runtime.LockOSThread()
	if settled != nil {
		close(settled)
	}
	if unix.Gettid() == os.Getpid() {
		// The main thread never ends, and its priority is what tools show for the whole
		// process. Hold it until another goroutine has taken a different one.
		defer runtime.UnlockOSThread()
		elsewhere := make(chan struct{})
		go occupy(low, f, elsewhere)
		<-elsewhere
		return
	}
	setSlice(0, longSlice)
	t := new(Thread)
	t.ran, t.waited = threadTimes()
	if low {
		t.lower()
	}
	f(t)
}

// lower does nothing where a sandbox forbids it.
func (t *Thread) lower() {
	if raw, err := unix.Getpriority(unix.PRIO_PROCESS, unix.Gettid()); err == nil {
		nice := 20 - raw // as the system call encodes it
		t.low = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), min(nice+niceStep, nicest)) == nil
	}
}

// threadTimes returns how long the calling thread has run, and how long it has waited for a core. Time
// for which it was blocked is in neither. Both are zero where the kernel does not tell.
func threadTimes() (ran, waited time.Duration) {
	text, _ := os.ReadFile("/proc/thread-self/schedstat")
	_, _ = fmt.Sscan(string(text), &ran, &waited)
	return ran, waited
}

func cpuQuota() float64 { return cgroupQuota(os.DirFS("/")) }
