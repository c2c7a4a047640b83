package procs

import (
	"runtime"
	"runtime/metrics"
	"testing"
)

func TestCollectLessOftenRaisesTheHeapGoalUnlessConfigured(t *testing.T) {
	raises := func() bool {
		defer CollectLessOften()()
		runtime.GC()
		goal := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}}
		metrics.Read(goal)
		return goal[0].Value.Uint64() > ballastSize
	}
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	if !raises() {
		t.Error("the goal did not rise")
	}
	t.Setenv("GOMEMLIMIT", "1GiB")
	if raises() {
		t.Error("the goal rose under GOMEMLIMIT")
	}
}
