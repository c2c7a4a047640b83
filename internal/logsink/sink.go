// Package logsink keeps a slow or stuck log output from blocking the code that logs.
package logsink

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/rs/zerolog"
)

// A flood of ordinary lines may fill only part of the backlog, which keeps room for
// warnings and errors, and they keep room for a fatal line.
const (
	ordinaryBacklog = 4 << 20
	errorBacklog    = 5 << 20
	fullBacklog     = 6 << 20
	keptBuffer      = 64 << 10
)

// How long to wait for the output, when the process may be about to end.
const (
	lineWait   = time.Second
	finishWait = 2 * time.Second
	fatalWait  = 5 * time.Second
)

// A Sink copies lines into a bounded backlog, and a goroutine that exists while there is
// one writes them out. A line that does not fit is dropped and counted, and the count is
// logged when the output moves again.
type Sink struct {
	// Waits, if set before the first line, reports whether a line of that level is to be written
	// before its call returns, because the process may be about to end. The wait is at most a
	// second, and after one in vain there are no more until the output has caught up.
	Waits func(level zerolog.Level, finished bool) bool

	out      io.Writer
	finished atomic.Bool

	mu         sync.Mutex
	backlog    []byte
	idle       chan struct{} // nil unless the goroutine is running; closed when it ends
	stuck      bool          // a wait has timed out since the goroutine started
	dropped    int64
	unreported int64
}

// New returns a sink that writes whole lines to out, from one goroutine at a time.
func New(out io.Writer) *Sink { return &Sink{out: out} }

// Logger returns a logger that writes to s.
func (s *Sink) Logger() zerolog.Logger { return logger(s) }

// logger stamps lines to the millisecond. Zerolog's own setting for that is global.
func logger(out io.Writer) zerolog.Logger {
	return zerolog.New(out).Hook(zerolog.HookFunc(func(line *zerolog.Event, _ zerolog.Level, _ string) {
		var stamp [len(timeFormat) + 4]byte
		line.Bytes(zerolog.TimestampFieldName, time.Now().AppendFormat(stamp[:0], timeFormat))
	}))
}

const timeFormat = "2006-01-02T15:04:05.000Z07:00"

// Write queues a line of no particular level.
func (s *Sink) Write(line []byte) (int, error) { return s.WriteLevel(zerolog.InfoLevel, line) }

// WriteLevel queues a line. It never fails, and blocks only as [Sink.Waits] says.
func (s *Sink) WriteLevel(level zerolog.Level, line []byte) (int, error) {
	stuck := s.queue(level, line)
	if !stuck && s.Waits != nil && s.Waits(level, s.finished.Load()) {
		s.flushFor(lineWait)
	}
	return len(line), nil
}

func (s *Sink) queue(level zerolog.Level, line []byte) (stuck bool) {
	limit := ordinaryBacklog
	switch level {
	case zerolog.WarnLevel, zerolog.ErrorLevel, zerolog.PanicLevel:
		limit = errorBacklog
	case zerolog.FatalLevel:
		limit = fullBacklog
	default:
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.backlog)+len(line) > limit {
		s.dropped++
		s.unreported++
	} else {
		s.backlog = append(s.backlog, line...)
	}
	if s.idle == nil {
		s.idle = make(chan struct{})
		go s.drain()
	}
	return s.stuck
}

func (s *Sink) drain() {
	var batch []byte
	for {
		if cap(batch) > keptBuffer {
			batch = nil
		}
		s.mu.Lock()
		if len(s.backlog) == 0 && s.unreported == 0 {
			close(s.idle)
			s.idle, s.stuck = nil, false
			s.mu.Unlock()
			return
		}
		batch, s.backlog = s.backlog, batch[:0]
		lost := s.unreported
		s.unreported = 0
		s.mu.Unlock()

		if lost > 0 {
			notice := bytes.NewBuffer(batch)
			log := logger(notice)
			log.Warn().Int64("lines", lost).Msg("dropped log lines, because the output was too slow")
			batch = notice.Bytes()
		}
		batch = escapeControls(batch)
		if n, err := s.out.Write(batch); err != nil {
			s.mu.Lock()
			s.dropped += int64(bytes.Count(batch[n:], []byte("\n")))
			s.mu.Unlock()
		}
	}
}

// escapeControls escapes what JSON allows in a string, but a terminal would obey or a reader
// take for the end of a line.
func escapeControls(lines []byte) []byte {
	active := func(r rune) bool {
		return r >= 0x7f && (unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control))
	}
	var escaped []byte
	for {
		i := bytes.IndexFunc(lines, active)
		if i < 0 {
			break
		}
		r, size := utf8.DecodeRune(lines[i:])
		escaped = fmt.Appendf(append(escaped, lines[:i]...), `\u%04x`, r)
		lines = lines[i+size:]
	}
	if escaped == nil {
		return lines
	}
	return append(escaped, lines...)
}

// Dropped returns how many lines have been lost so far.
func (s *Sink) Dropped() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.dropped
}

// Flush waits until the backlog has been written, or ctx ends.
func (s *Sink) Flush(ctx context.Context) {
	s.mu.Lock()
	idle := s.idle
	s.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-ctx.Done():
			s.mu.Lock()
			s.stuck = s.idle != nil
			s.mu.Unlock()
		}
	}
}

func (s *Sink) flushFor(d time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	s.Flush(ctx)
}

// Finish flushes for up to two seconds, at the end of the owner's work. Later lines are still
// written, and [Sink.Waits] is told that they come after it.
func (s *Sink) Finish() {
	s.finished.Store(true)
	s.flushFor(finishWait)
}

// Close flushes for up to five seconds. Zerolog calls it before a fatal line ends the process.
func (s *Sink) Close() error {
	s.flushFor(fatalWait)
	return nil
}
