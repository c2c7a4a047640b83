package loop

import (
	"fmt"
	"reflect"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Frame is one call on a stack.
type Frame struct {
	Function string
	File     string
	Line     int
}

// String returns "file:line", or "" for the zero Frame.
func (f Frame) String() string {
	if f.File == "" {
		return ""
	}
	return f.File + ":" + strconv.Itoa(f.Line)
}

// A Stack lists calls, innermost first.
type Stack []Frame

// String lays the stack out as a panic would.
func (s Stack) String() string {
	var b strings.Builder
	for _, f := range s {
		fmt.Fprintf(&b, "%s\n\t%s\n", f.Function, f)
	}
	return b.String()
}

// holderMark is the profiler label that a goroutine wears while it has the baton.
const holderMark = "oneloop"

func (b *Label) mark() string { return fmt.Sprintf("%p", b) }

var (
	loopPackage = reflect.TypeFor[Task]().PkgPath()
	module      = strings.TrimSuffix(loopPackage, "loop")
	taskFrame   = loopPackage + ".(*fiber).run"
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
		stack, whole := symbolize(parseCounters(counters)).ofTask()
		if whole {
			return stack
		}
		if len(stack) > 0 && stack[len(stack)-1].Function != "runtime.goexit" {
			cutOff = stack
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
	stack, _ := symbolize(s.pcs).ofTask()
	return stack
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
	if stack := (Stack{{f.Name(), file, line}}); stack.source() != (Frame{}) {
		return stack
	}
	return nil
}

// ofTask cuts off the frames that started a task, and reports whether there were any.
func (s Stack) ofTask() (Stack, bool) {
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

func symbolize(pcs []uintptr) Stack {
	var stack Stack
	for frames, more := runtime.CallersFrames(pcs), len(pcs) > 0; more; {
		var f runtime.Frame
		f, more = frames.Next()
		stack = append(stack, Frame{f.Function, f.File, f.Line})
	}
	return stack
}

var mainModule = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Path
	}
	return ""
})

// source picks the line to blame: the innermost one in the main module, or else the
// outermost in any module but this one, which is a handler that a library supplied.
func (s Stack) source() (blamed Frame) {
	for _, f := range s {
		pkg := packageOf(f.Function)
		root, _, _ := strings.Cut(pkg, "/")
		switch {
		case isFramework(pkg):
		case pkg == "main" || strings.HasPrefix(strings.TrimSuffix(pkg, "_test")+"/", mainModule()+"/"):
			return f
		case strings.Contains(root, "."):
			blamed = f
		}
	}
	return blamed
}

// call names what a stack was doing: the function that the blamed line called. If no line is
// to blame, it is the innermost function of this module's, preferably outside this package.
func (s Stack) call() string {
	i := slices.Index(s, s.source()) - 1
	if s.source() == (Frame{}) {
		i = slices.IndexFunc(s, func(f Frame) bool { return isFramework(packageOf(f.Function)) && packageOf(f.Function) != loopPackage })
		if i < 0 {
			i = len(s) - 1
		}
	}
	if i < 0 || strings.HasPrefix(s[i].Function, "runtime.asyncPreempt") { // the line itself was computing
		return ""
	}
	name := strings.ReplaceAll(s[i].Function, "[...]", "")
	return name[strings.LastIndexByte(name, '/')+1:]
}

func packageOf(function string) string {
	function, _, _ = strings.Cut(function, "[")
	name := strings.LastIndexByte(function, '/') + 1
	if dot := strings.IndexByte(function[name:], '.'); dot >= 0 {
		function = function[:name+dot]
	}
	return strings.ReplaceAll(function, "%2e", ".")
}

// isFramework reports whether pkg is part of the library, as against the programs
// and tests in its repository.
func isFramework(pkg string) bool {
	path, ok := strings.CutPrefix(pkg, module)
	if !ok || strings.HasSuffix(path, "_test") {
		return false
	}
	return !strings.HasPrefix(path, "examples/") && !strings.HasPrefix(path, "cmd/oneloop/internal/demo")
}
