//go:build !linux

package procs

// GoLowPriority runs f in a new goroutine. Only Linux lowers its priority.
func GoLowPriority(f func()) { go f() }

func cpuQuota() float64 { return 0 }
