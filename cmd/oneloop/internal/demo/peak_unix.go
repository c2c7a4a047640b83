//go:build unix && !linux

package demo

import (
	"errors"
	"runtime"
	"syscall"
)

// stopForPeak stops the server, and returns the most resident bytes that it ever had.
func (c *child) stopForPeak() (int64, error) {
	c.stop()
	usage, ok := c.cmd.ProcessState.SysUsage().(*syscall.Rusage)
	switch {
	case !ok:
		return 0, errors.ErrUnsupported
	case runtime.GOOS == "darwin":
		return int64(usage.Maxrss), nil
	}
	return int64(usage.Maxrss) << 10, nil
}
