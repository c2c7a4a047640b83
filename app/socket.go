package app

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"runtime"
	"sync"
	"time"
)

// A socket applies every timeout, beneath TLS and fasthttp. It sets a deadline only when
// it is really about to wait, and so never charges a client for time that the server
// took, nor a pipelined request for a timer.
type socket struct {
	net.Conn
	config *Config

	// The connection's goroutine owns these.
	phase    phase
	patience time.Duration // for the next read
	most     time.Duration // what patience can grow back to
	phaseBy  time.Time     // ends inHead and beforeBody
	lastRead time.Time
	timedOut bool // the last read did; fasthttp's errors do not always say
	writeBy  time.Time
	writeErr error
	unsent   bool // fasthttp may have some of a response in its buffer

	// mu guards the read deadline, which shutdown and the disconnect watcher also move.
	mu      sync.Mutex
	readBy  time.Time
	waiting bool      // the last read was not for a request in flight
	halted  bool      // every read fails at once
	quitBy  time.Time // set by shutdown: the end of all such reads
}

type phase uint8

const (
	betweenRequests phase = iota
	inHead
	beforeBody
	inBody
	inPacedBody
)

const (
	// byteAllowance is the time that each byte of a body earns. A client that
	// keeps below that pace, 250 bytes a second, runs out of patience in the end.
	byteAllowance = 4 * time.Millisecond
	// lastCall is how long shutdown leaves for a request that is already on its way.
	lastCall = 50 * time.Millisecond
)

var errMuted = errors.New("app: the connection is closing")

func (s *socket) init(raw net.Conn, config *Config) {
	s.Conn, s.config, s.lastRead = raw, config, time.Now()
	s.expectRequest(config.ReadTimeout)
}

func (s *socket) expectRequest(within time.Duration) { s.phase, s.patience = betweenRequests, within }

// expectHead allows one ReadTimeout for all the reads that follow.
func (s *socket) expectHead() { s.phase, s.phaseBy = inHead, time.Time{} }

// expectBodyBy says when a body's first byte is due.
func (s *socket) expectBodyBy(by time.Time) { s.phase, s.phaseBy = beforeBody, by }

// expectClose allows one ReadTimeout for the client to stop sending or, during shutdown,
// a last call of its own.
func (s *socket) expectClose() {
	s.expectHead()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.quitBy.IsZero() {
		s.quitBy = time.Now().Add(lastCall)
	}
}

// expectBody allows the given pause before each read that follows.
func (s *socket) expectBody(pause time.Duration) { s.phase, s.patience, s.most = inBody, pause, pause }

// requirePace keeps a trickle from holding a body's memory for ever.
func (s *socket) requirePace() { s.phase = inPacedBody }

// mute discards whatever is written from now on.
func (s *socket) mute() { s.writeErr = errMuted }

func (s *socket) Read(p []byte) (int, error) {
	began := time.Now()
	if s.phase == inHead || s.phase == beforeBody {
		if s.phaseBy.IsZero() {
			s.phaseBy = began.Add(s.config.ReadTimeout)
		}
		s.patience = s.phaseBy.Sub(began)
	}
	if s.phase <= inHead {
		s.unsent = false // fasthttp flushes before it waits for a request
	}
	s.armRead(began)
	n, err := s.Conn.Read(p)
	s.lastRead, s.timedOut = time.Now(), err != nil && errors.Is(err, os.ErrDeadlineExceeded)
	if s.phase == inPacedBody {
		s.patience = min(s.patience-s.lastRead.Sub(began)+time.Duration(n)*byteAllowance, s.most)
	}
	return n, err
}

func (s *socket) armRead(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = s.phase <= inHead
	if s.halted {
		return
	}
	if s.waiting && !s.quitBy.IsZero() {
		s.setReadDeadline(s.quitBy)
	} else if by, move := deadline(s.readBy, now, s.patience); move {
		s.setReadDeadline(by)
	}
}

// setReadDeadline needs s.mu. It fails only on a closed socket, as the read then will.
func (s *socket) setReadDeadline(by time.Time) {
	s.readBy = by
	_ = s.Conn.SetReadDeadline(by)
}

// deadline allows up to a 64th more than was asked for, so that a busy connection need not
// move its timer for every read and write.
func deadline(present, now time.Time, allowed time.Duration) (by time.Time, move bool) {
	by, slack := now.Add(allowed), max(allowed/64, 0)
	early := present.Sub(by)
	return by.Add(slack), early < 0 || early > slack
}

// interruptReads makes another goroutine's reads fail, until it is called with false.
func (s *socket) interruptReads(halt bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.halted = halt; halt {
		s.setReadDeadline(time.Unix(1, 0))
	}
}

// stopWaiting ends, shortly, any wait for a request. Any goroutine may call it.
func (s *socket) stopWaiting() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quitBy = time.Now().Add(lastCall)
	if s.waiting {
		s.setReadDeadline(s.quitBy)
	}
}

// quitting reports whether shutdown has stopped waiting for requests.
func (s *socket) quitting() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.quitBy.IsZero()
}

// cut closes the socket without waiting for anything. Any goroutine may call it.
func (s *socket) cut() {
	if secure, ok := s.Conn.(*tls.Conn); ok {
		secure.NetConn().Close() // its own Close would first write a farewell
	}
	s.Close()
}

// Write fails only if the client takes nothing for a whole WriteTimeout.
//
// The kernel wakes a writer when much of its buffer, which can be megabytes, has drained,
// so a slow and steady reader would look stalled. Trying again a few times within the
// timeout finds any room at all. Neither Windows nor a listener's own TLS can resume a
// write that has timed out, and they get small writes instead.
func (s *socket) Write(p []byte) (written int, err error) {
	tries, piece := 4, len(p)
	if _, secure := s.Conn.(*tls.Conn); secure || runtime.GOOS == "windows" {
		tries, piece = 1, 32<<10
	}
	for stalled := 0; s.writeErr == nil && written < len(p); {
		if by, move := deadline(s.writeBy, time.Now(), s.config.WriteTimeout/time.Duration(tries)); move {
			s.writeBy = by
			_ = s.Conn.SetWriteDeadline(by) // fails only on a closed socket, as the write then will
		}
		n, err := s.Conn.Write(p[written:min(written+piece, len(p))])
		if written += n; n > 0 {
			stalled = 0
		} else {
			stalled++
		}
		if err != nil && (!errors.Is(err, os.ErrDeadlineExceeded) || stalled == tries || tries == 1) {
			s.writeErr = err
		}
	}
	return written, s.writeErr
}

// CloseWrite half-closes the socket, if it is of a kind that can.
func (s *socket) CloseWrite() error {
	if half, ok := s.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

// The layers above have no say in deadlines.

func (s *socket) SetDeadline(time.Time) error      { return nil }
func (s *socket) SetReadDeadline(time.Time) error  { return nil }
func (s *socket) SetWriteDeadline(time.Time) error { return nil }
