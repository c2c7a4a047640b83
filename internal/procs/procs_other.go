//go:build !linux

package procs

import "time"

// GoOnThread runs f in a new goroutine, with no thread of its own: only Linux gives one a priority.
func GoOnThread(_ bool, f func(*Thread)) { go f(nil) }

func (t *Thread) lower() {}

func threadTimes() (ran, waited time.Duration) { return 0, 0 }

func cpuQuota() float64 { return 0 }

// ShortenSlices does nothing: only Linux lets a thread choose its time slice.
func ShortenSlices() (restore func()) { return func() {} }

// Computing does nothing.
func Computing() Mark { return 0 }

// Clear does nothing.
func (Mark) Clear() {}
