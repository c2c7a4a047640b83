package demo

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/windows"
)

var getProcessMemoryInfo = windows.NewLazySystemDLL("kernel32.dll").NewProc("K32GetProcessMemoryInfo")

// stopForPeak stops the server, and returns the most resident bytes that it ever had.
func (c *child) stopForPeak() (int64, error) {
	defer c.stop()
	var counters struct { // PROCESS_MEMORY_COUNTERS
		_, _           uint32
		peakWorkingSet uintptr
		_              [7]uintptr
	}
	var callErr error
	err := c.cmd.Process.WithHandle(func(process uintptr) {
		if ok, _, err := getProcessMemoryInfo.Call(process, uintptr(unsafe.Pointer(&counters)), unsafe.Sizeof(counters)); ok == 0 {
			callErr = err
		}
	})
	return int64(counters.peakWorkingSet), errors.Join(err, callErr)
}
