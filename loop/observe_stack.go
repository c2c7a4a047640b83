package loop

import (
	"fmt"
	"reflect"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"

	"github.com/oneloop-go/oneloop/loop/internal/stack"
)

// A Frame is one call on a stack. Its fields are Function, File and Line. Its String
// method returns "file:line", or "" for the zero Frame.
type Frame = stack.Frame

// A Stack is a slice of [Frame], innermost first. Its String method lays it out as a panic would.
type Stack = stack.Stack

// holderMark is the profiler label that a goroutine carries while it has the baton.
const holderMark = "oneloop"

func (b *Label) mark() string { return fmt.Sprintf("%p", b) }

var (
	loopPackage = reflect.TypeFor[Task]().PkgPath()
	program     = stack.Running(loopPackage)
	taskFrame   = loopPackage + ".(*coroutine).run"
)

// holderStack finds the running task, if it has this label, in a goroutine profile.
// Unlike runtime.Stack, that does not stop the world for as long as it takes to walk
// every goroutine.
func (b *Label) holderStack() (cutOff Stack) {
	var profile strings.Builder
	if err := pprof.Lookup("goroutine").WriteTo(&profile, 1); err != nil {
		return nil
	}
	mark := fmt.Sprintf("%q:%q", holderMark, b.mark())
	for record := range strings.SplitSeq(profile.String(), "\n\n") {
		counters, rest, _ := strings.Cut(record, "\n# labels: ")
		labels, _, _ := strings.Cut(rest, "\n")
		if !strings.Contains(labels, mark) {
			continue
		}
		_, counters, _ = strings.Cut(counters, " @ ")
		// A goroutine that the holder started has inherited the mark, but not the
		// frame. A very deep stack is cut off before its frame.
		calls, whole := ofTask(stack.Symbolize(parseCounters(counters)))
		if whole {
			return calls
		}
		if len(calls) > 0 && calls[len(calls)-1].Function != "runtime.goexit" {
			cutOff = calls
		}
	}
	return cutOff
}

// A stackSample is where a task resumed during a burst.
type stackSample struct {
	burst instant
	pcs   []uintptr
}

// sampleStack keeps the calling task's stack, once for each burst. A turn of a few
// microseconds is over before a profile can find it, so it has to name itself.
func (b *Label) sampleStack(burst instant) {
	if last := b.sample.Load(); last == nil || last.burst != burst {
		pcs := make([]uintptr, 64)
		b.sample.Store(&stackSample{burst, pcs[:runtime.Callers(3, pcs)]})
	}
}

// stack returns nil unless s was taken during that burst.
func (s *stackSample) stack(burst instant) Stack {
	if s == nil || s.burst != burst {
		return nil
	}
	calls, _ := ofTask(stack.Symbolize(s.pcs))
	return calls
}

// noteCallback remembers a function that is about to get a task of its own. One that never
// awaits is on no sampled stack, so this is all that can name a flood of them.
func (b *Label) noteCallback(fn any) {
	if fn == nil {
		return
	}
	code, burst := uint64(reflect.ValueOf(fn).Pointer()), uint64(b.loop.meter.began.Load())
	if b.callback.Load() != code || b.callbackBurst.Load() != burst {
		b.callback.Store(code)
		b.callbackBurst.Store(burst)
	}
}

// lastCallback returns the code of the last function noted during that burst, or zero.
func (b *Label) lastCallback(burst instant) uintptr {
	if instant(b.callbackBurst.Load()) != burst {
		return 0
	}
	return uintptr(b.callback.Load())
}

// declared returns the line at which some code begins, if it is the program's own.
func declared(code uintptr) Stack {
	f := runtime.FuncForPC(code)
	if f == nil || strings.HasSuffix(f.Name(), "-fm") { // a method value has no line
		return nil
	}
	file, line := f.FileLine(f.Entry())
	if calls := (Stack{{Function: f.Name(), File: file, Line: line}}); program.Source(calls) != (Frame{}) {
		return calls
	}
	return nil
}

// ofTask cuts off the frames that started a task, and reports whether there were any.
func ofTask(s Stack) (Stack, bool) {
	if i := slices.IndexFunc(s, func(f Frame) bool { return f.Function == taskFrame }); i >= 0 {
		return s[:i], true
	}
	return s, false
}

func parseCounters(counters string) []uintptr {
	var pcs []uintptr
	for word := range strings.FieldsSeq(counters) {
		if pc, err := strconv.ParseUint(word, 0, 64); err == nil {
			pcs = append(pcs, uintptr(pc))
		}
	}
	return pcs
}
