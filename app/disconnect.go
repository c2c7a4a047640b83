package app

import (
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// watchAfter is how long a request runs before its socket is watched. Most end sooner,
// and then cost only a timer.
const watchAfter = 10 * time.Millisecond

// A watch cancels a request when its client disconnects. It begins once something depends
// on that and the whole body has been read, since reading would share the socket.
type watch struct {
	needs   atomic.Int32
	watcher atomic.Pointer[watcher]
}

const (
	watchWanted = 1 << iota
	watchAllowed
	watchAnswered // the handler has returned
)

// watchOver takes the watcher's place when a request ends.
var watchOver = new(watcher)

// WatchCancel implements [loop.Origin].
func (r *request) WatchCancel() {
	r.conn.cancellable.Store(r)
	if r.route.disconnect.cancels(r.method) {
		r.watch.meet(r, watchWanted)
	}
}

func (w *watch) answered() { w.needs.Or(watchAnswered) }

func (w *watch) allow(r *request) { w.meet(r, watchAllowed) }

func (w *watch) meet(r *request, need int32) {
	if had := w.needs.Or(need); had&need != 0 || (had|need)&^watchAnswered != watchWanted|watchAllowed {
		return
	}
	next := &watcher{request: r, quit: make(chan struct{}), done: make(chan struct{})}
	next.mu.Lock()
	defer next.mu.Unlock()
	if w.watcher.CompareAndSwap(nil, next) {
		next.timer = time.AfterFunc(watchAfter, next.run)
	}
}

// stop returns once nothing but the connection's goroutine uses the socket.
func (w *watch) stop(r *request) {
	r.conn.cancellable.CompareAndSwap(r, nil)
	if active := w.watcher.Swap(watchOver); active != nil {
		active.stop()
	}
}

type watcher struct {
	request    *request
	mu         sync.Mutex // held until timer is set
	timer      *time.Timer
	quit, done chan struct{}
}

func (w *watcher) run() {
	defer close(w.done)
	s := &w.request.conn.socket
	s.mu.Lock()
	select {
	case <-w.quit:
		s.mu.Unlock()
		return
	default:
	}
	s.waiting = false
	s.setReadDeadline(time.Time{})
	s.mu.Unlock()

	// The socket stays open: a client that only half-closed still reads the answer.
	switch r := w.request; {
	case !awaitHangUp(s.Conn, w.quit):
	case r.watch.needs.Load()&watchAnswered != 0:
		r.scope.End(ErrClientGone) // it may have left with its whole answer, so background work is spared
	default:
		r.scope.Cancel(ErrClientGone)
	}
}

func (w *watcher) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer.Stop() {
		return
	}
	s := &w.request.conn.socket
	s.mu.Lock()
	close(w.quit)
	s.setReadDeadline(time.Unix(1, 0))
	s.mu.Unlock()
	<-w.done
}

// awaitHangUp waits, consuming nothing, until the peer has closed its side of c. It returns
// false if it cannot tell, or once quit is closed and the read deadline has passed.
func awaitHangUp(c net.Conn, quit <-chan struct{}) (gone bool) {
	switch c := c.(type) {
	case *tls.Conn:
		return awaitHangUp(c.NetConn(), quit)
	case interface{ HungUp() <-chan struct{} }: // in memory
		select {
		case <-c.HungUp():
			return true
		case <-quit:
		}
	case syscall.Conn:
		if raw, err := c.SyscallConn(); err == nil && seesHangUps {
			// The runtime calls back whenever the socket has news.
			return raw.Read(hungUp) == nil
		}
	}
	return false
}
