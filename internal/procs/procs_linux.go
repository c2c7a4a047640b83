package procs

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

const (
	niceStep = 10
	nicest   = 19
)

// GoLowPriority runs f in a new goroutine, on a thread of its own that the kernel
// schedules behind the others. The thread ends with f, because an ordinary process may
// not raise a priority again.
func GoLowPriority(f func()) { go demote(f, nil) }

func demote(f func(), settled chan<- struct{}) {
	runtime.LockOSThread()
	if settled != nil {
		close(settled)
	}
	thread := unix.Gettid()
	if thread == os.Getpid() {
		// The main thread never ends, and its priority is what tools show for the whole
		// process. Hold it until another goroutine has taken a different one.
		defer runtime.UnlockOSThread()
		elsewhere := make(chan struct{})
		go demote(f, elsewhere)
		<-elsewhere
		return
	}
	// Where a sandbox forbids either call, the worker keeps its ordinary priority.
	if raw, err := unix.Getpriority(unix.PRIO_PROCESS, thread); err == nil {
		nice := 20 - raw // as the system call encodes it
		_ = unix.Setpriority(unix.PRIO_PROCESS, thread, min(nice+niceStep, nicest))
	}
	f()
}

func cpuQuota() float64 { return cgroupQuota(os.DirFS("/")) }
