//go:build linux || darwin

package http1

import (
	"crypto/tls"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// limitSendQueue keeps the kernel from taking megabytes that it cannot send yet. No budget counts
// those, and a thousand clients that read nothing would use up the whole machine's memory for TCP.
// Bytes that are on their way are not limited, so it does not slow a distant client.
func limitSendQueue(c net.Conn) {
	switch c := c.(type) {
	case *tls.Conn:
		limitSendQueue(c.NetConn())
	case syscall.Conn:
		if raw, err := c.SyscallConn(); err == nil {
			// It fails on a socket that is closed or is not TCP, and neither needs it.
			_ = raw.Control(func(fd uintptr) {
				_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, longestSendQueue)
			})
		}
	}
}
