package loadtest

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// An alarm makes a Go timer punctual. An idle Go process on Linux sleeps in
// epoll, whose timeout is whole milliseconds, so timers fire up to 1 ms late,
// and that would be charged to the server. A timerfd in the same epoll set ends
// the sleep on time, and the runtime then finds the timer due. Nothing reads it.
type alarm struct {
	fd   int
	file *os.File // nil if the kernel refused; Result.Lag then shows the cost
}

func newAlarm() alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return alarm{}
	}
	// NewFile adds a non-blocking descriptor to the runtime's poller.
	return alarm{fd: fd, file: os.NewFile(uintptr(fd), "timerfd")}
}

// set must follow the reset of the Go timer, so that it never rings first.
func (a alarm) set(d time.Duration) {
	if a.file != nil {
		_ = unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil)
	}
}

func (a alarm) close() {
	if a.file != nil {
		_ = a.file.Close()
	}
}
