package http1

import "golang.org/x/sys/unix"

const seesHangUps = true

// hungUp reports whether the peer has closed or reset a socket. Unlike a peek, it sees
// past unread bytes, such as a pipelined request or TLS's close_notify alert.
func hungUp(fd uintptr) bool {
	fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}
	for {
		if _, err := unix.Poll(fds, 0); err != unix.EINTR {
			return fds[0].Revents&(unix.POLLRDHUP|unix.POLLHUP|unix.POLLERR) != 0
		}
	}
}
