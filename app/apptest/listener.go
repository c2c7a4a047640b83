package apptest

import (
	"context"
	"net"
	"sync"
)

// A listener accepts connections that are made in memory.
type listener struct {
	incoming  chan net.Conn
	accepting chan struct{} // closed by the first Accept
	closed    chan struct{}
	begin     func()
	end       func()
}

func newListener() *listener {
	l := &listener{incoming: make(chan net.Conn), accepting: make(chan struct{}), closed: make(chan struct{})}
	l.begin = sync.OnceFunc(func() { close(l.accepting) })
	l.end = sync.OnceFunc(func() { close(l.closed) })
	return l
}

func (l *listener) Accept() (net.Conn, error) {
	l.begin()
	select {
	case c := <-l.incoming:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.end()
	return nil
}

func (l *listener) Addr() net.Addr { return loopback() }

func (l *listener) dial(ctx context.Context) (net.Conn, error) {
	client, server := net.Pipe()
	hungUp := make(chan struct{})
	select {
	case l.incoming <- serverEnd{server, hungUp}:
		return clientEnd{client, sync.OnceFunc(func() { close(hungUp) })}, nil
	case <-l.closed:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func loopback() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

type clientEnd struct {
	net.Conn
	hangUp func()
}

func (c clientEnd) Close() error {
	c.hangUp()
	return c.Conn.Close()
}

type serverEnd struct {
	net.Conn
	hungUp chan struct{}
}

// HungUp is how an app notices that a client in memory has gone.
func (c serverEnd) HungUp() <-chan struct{} { return c.hungUp }

func (c serverEnd) RemoteAddr() net.Addr { return loopback() }
