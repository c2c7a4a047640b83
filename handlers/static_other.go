//go:build !unix && !windows

package handlers

import "time"

func lastChange(uintptr) (uint64, time.Time) { return 0, time.Time{} }
