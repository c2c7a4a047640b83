package demo

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/oneloop-go/oneloop/cmd/oneloop/internal/demo/server"
	"github.com/oneloop-go/oneloop/internal/display"
)

// A Stall is the server's own report that one request kept its loop too long.
type Stall struct {
	Route      string  `json:"route"`
	RequestID  string  `json:"request_id"`
	DurationMS float64 `json:"duration_ms"`
	Waited     int     `json:"waited"`

	// Began is counted back from when the report of its end arrived.
	Began time.Time `json:"began"`

	// Source is the line that the server blamed. The server takes about one stack
	// a second for each route, so most stalls have none.
	Source *Line `json:"source,omitempty"`
	// Caller is the server's line that called Source's function, if there is one.
	Caller *Line `json:"caller,omitempty"`
}

func (s Stall) duration() time.Duration {
	return display.FromMillis(s.DurationMS)
}

// A Line is a place in the server's source.
type Line struct {
	At   string `json:"at"`             // file:line
	Code string `json:"code,omitempty"` // from the source that is built into this program
}

var serverLine = regexp.MustCompile(`cmd/oneloop/internal/demo/server/(\w+\.go):(\d+)`)

func newStall(r record) Stall {
	s := Stall{Route: r.Route, RequestID: r.RequestID, DurationMS: r.DurationMS, Waited: r.Waited}
	s.Began = time.Now().Add(-s.duration())
	if r.Source == "" {
		return s
	}
	s.Source = lookUp(r.Source)
	if frames := serverLine.FindAllString(r.Stack, 2); len(frames) == 2 && frames[0] == s.Source.At {
		s.Caller = lookUp(frames[1])
	}
	return s
}

// lookUp quotes a line of the demo server. The server is this same executable,
// so the embedded text is the text that was compiled.
func lookUp(at string) *Line {
	m := serverLine.FindStringSubmatch(at)
	if m == nil {
		return &Line{At: at}
	}
	line := &Line{At: m[0]}
	text, _ := server.Source.ReadFile(m[1]) // a file that is not embedded goes unquoted
	lines := strings.Split(string(text), "\n")
	if n, err := strconv.Atoi(m[2]); err == nil && n >= 1 && n <= len(lines) {
		line.Code = strings.TrimSpace(lines[n-1])
	}
	return line
}
