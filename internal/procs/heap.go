package procs

import (
	"os"
	"runtime"
)

const ballastSize = 16 << 20

// CollectLessOften lets more garbage gather between collections until release is
// called, unless the environment configures the collector.
//
// With a small live heap the runtime collects every 4 MiB, and each collection stops every
// P twice. A block that is never touched raises that floor by a fixed amount, whereas a
// higher GOGC would also multiply a large heap.
func CollectLessOften() (release func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	ballast := make([]byte, ballastSize)
	return func() { runtime.KeepAlive(ballast) }
}
