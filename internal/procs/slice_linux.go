package procs

import (
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// From version 6.12, Linux lets a thread choose its time slice, and a thread that wakes preempts one
// with a longer slice. Unlike priority, that needs no privilege in either direction, so it also suits
// a goroutine that only borrows its thread. Older kernels ignore the request.
const (
	shortSlice = 100 * time.Microsecond // the least that the kernel allows
	longSlice  = 3 * time.Millisecond
)

// setSlice does nothing where a sandbox forbids it. Zero means the kernel's default.
func setSlice(thread int, slice time.Duration) {
	if attr, err := unix.SchedGetAttr(thread, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
		attr.Runtime = uint64(slice)
		_ = unix.SchedSetAttr(thread, attr, 0)
	}
}

// setSlices is setSlice for every thread of the process. Later ones inherit it.
func setSlices(slice time.Duration) {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, entry := range threads {
		if thread, err := strconv.Atoi(entry.Name()); err == nil {
			setSlice(thread, slice)
		}
	}
}

// ShortenSlices lets any thread of the process preempt those that compute, until restore is called.
func ShortenSlices() (restore func()) {
	setSlices(shortSlice)
	return func() { setSlices(0) }
}

// Computing marks the calling goroutine's thread as one that others may preempt. It is a hint, which
// stays with the thread if the goroutine moves.
func Computing() Mark {
	thread := unix.Gettid()
	setSlice(thread, longSlice)
	return Mark(thread)
}

// Clear undoes [Computing]. Any goroutine may call it.
func (m Mark) Clear() {
	if m != 0 {
		setSlice(int(m), shortSlice)
	}
}
