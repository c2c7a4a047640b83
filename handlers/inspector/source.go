package inspector

import (
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

// A frame is a place in the program's source.
type frame struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Function string `json:"function"`
}

// A quote is a frame with the text of its line, which is empty if the source is not at hand.
type quote struct {
	frame
	Text string `json:"text"`
}

func newFrame(f loop.Frame) frame { return frame{f.File, f.Line, f.Function} }

// sources quotes the program's lines. It keeps each, so the program's size bounds it.
type sources struct {
	read func(file string) ([]byte, error)

	mu     sync.Mutex
	quotes map[loop.Frame]*quote
}

func newSources(read func(string) ([]byte, error)) *sources {
	if read == nil {
		read = readUnchanged
	}
	return &sources{read: read, quotes: map[loop.Frame]*quote{}}
}

var started = time.Now()

// readUnchanged refuses a file that has been saved since the program started, whose lines may have moved.
func readUnchanged(file string) ([]byte, error) {
	if info, err := os.Stat(file); err == nil && info.ModTime().After(started) {
		return nil, errors.New("the file has changed")
	}
	return os.ReadFile(file)
}

// quote returns nil for the zero Frame. It may read a file, so it is not for the loop.
func (s *sources) quote(f loop.Frame) *quote {
	if f == (loop.Frame{}) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.quotes[f] == nil {
		q := &quote{frame: newFrame(f)}
		text, _ := s.read(f.File) // a program often runs far from its source
		if lines := strings.Split(string(text), "\n"); 1 <= f.Line && f.Line <= len(lines) {
			q.Text = clip(strings.TrimSpace(lines[f.Line-1]))
		}
		s.quotes[f] = q
	}
	return s.quotes[f]
}

// clip returns a copy of at most 200 bytes of text.
func clip(text string) string {
	const longest = 200
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return strings.Clone(text)
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
