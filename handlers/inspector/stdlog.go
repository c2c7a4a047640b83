package inspector

import (
	"io"
	"log"
	"runtime"
	"strings"
)

// A logTap stands between package log and its output.
type logTap struct {
	out    io.Writer
	before func(fatal bool)
}

// captureLog calls before ahead of each line of package log's, until restore is called. A line is
// fatal if log.Fatal or log.Panic writes it: that is the last chance to do anything.
func captureLog(before func(fatal bool)) (restore func()) {
	t := &logTap{out: log.Writer(), before: before}
	log.SetOutput(t)
	return func() {
		if log.Writer() == t { // or else the program has set its own
			log.SetOutput(t.out)
		}
	}
}

func (t *logTap) Write(line []byte) (int, error) {
	var pcs [8]uintptr
	fatal := false
	for frames, more := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])]), true; more && !fatal; {
		var f runtime.Frame
		f, more = frames.Next()
		name := strings.Replace(f.Function, "(*Logger).", "", 1)
		fatal = strings.HasPrefix(name, "log.Fatal") || strings.HasPrefix(name, "log.Panic")
	}
	t.before(fatal)
	return t.out.Write(line)
}
