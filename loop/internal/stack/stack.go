// Package stack turns program counters into call stacks, and finds the user's own line in them.
package stack

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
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

// Symbolize returns the calls behind some program counters.
func Symbolize(pcs []uintptr) Stack {
	var stack Stack
	for frames, more := runtime.CallersFrames(pcs), len(pcs) > 0; more; {
		var f runtime.Frame
		f, more = frames.Next()
		stack = append(stack, Frame{f.Function, f.File, f.Line})
	}
	return stack
}
