package http1

import (
	"crypto/tls"
	"net"
	"net/netip"
	"time"
)

// A Client is the other end of one connection. It may be kept and compared. Any goroutine may call its
// methods, even on the loop, except where they say that they use the socket.
type Client struct{ conn *conn }

// Addr returns the client's address, or the zero value if the connection is not over IP.
func (c Client) Addr() netip.AddrPort { return c.conn.peer }

// LocalAddr returns the server's end of the connection.
func (c Client) LocalAddr() net.Addr { return c.conn.socket.LocalAddr() }

// TLS returns the connection's TLS, whether the server's own or the listener's, or nil. It is only for asking
// about the encryption.
func (c Client) TLS() *tls.Conn {
	if own, ok := c.conn.Conn.(*tls.Conn); ok {
		return own
	}
	listeners, _ := c.conn.socket.Conn.(*tls.Conn)
	return listeners
}

// Overdue reports whether the connection is waiting for a client that has fallen too far behind.
func (c Client) Overdue(now time.Time) bool { return c.conn.socket.overdue(ticks(now)) }

// Evict fails the read or write that is overdue, and reports whether there was one.
func (c Client) Evict(now time.Time) bool { return c.conn.socket.evict(ticks(now)) }

// Cut closes the socket, without waiting for anything.
func (c Client) Cut() { c.conn.socket.cut() }
