package handlers

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// lastChange returns an open file's index and the time of its last change, or zeros.
func lastChange(fd uintptr) (uint64, time.Time) {
	var id windows.ByHandleFileInformation
	var basic struct { // FILE_BASIC_INFO
		_       [3]int64
		changed windows.Filetime
		_       int64
	}
	file := windows.Handle(fd)
	if windows.GetFileInformationByHandle(file, &id) != nil ||
		windows.GetFileInformationByHandleEx(file, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic))) != nil ||
		basic.changed == (windows.Filetime{}) {
		return 0, time.Time{}
	}
	return uint64(id.FileIndexHigh)<<32 | uint64(id.FileIndexLow), time.Unix(0, basic.changed.Nanoseconds()).UTC()
}
