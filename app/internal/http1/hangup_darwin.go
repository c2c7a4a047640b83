package http1

import "golang.org/x/sys/unix"

const seesHangUps = true

// tcpEstablished is TCPS_ESTABLISHED in netinet/tcp_fsm.h.
const tcpEstablished = 4

// hungUp reports whether the peer has closed or reset a socket. The TCP state shows that
// even behind unread bytes; where there is none to read, a peek decides.
func hungUp(fd uintptr) bool {
	if info, err := unix.GetsockoptTCPConnectionInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_CONNECTION_INFO); err == nil {
		return info.State != tcpEstablished
	}
	n, _, err := unix.Recvfrom(int(fd), make([]byte, 1), unix.MSG_PEEK)
	return err == nil && n == 0 || err == unix.ECONNRESET || err == unix.ENOTCONN
}
