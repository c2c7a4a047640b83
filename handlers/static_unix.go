//go:build unix

package handlers

import (
	"time"

	"golang.org/x/sys/unix"
)

// lastChange returns an open file's inode and the time of its last change, or zeros.
func lastChange(fd uintptr) (uint64, time.Time) {
	var stat unix.Stat_t
	if unix.Fstat(int(fd), &stat) != nil {
		return 0, time.Time{}
	}
	return stat.Ino, time.Unix(stat.Ctim.Unix()).UTC()
}
