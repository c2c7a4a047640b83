package demo

import (
	"fmt"
	"os"
	"strings"
)

// stopForPeak stops the server, and returns the most resident bytes that it ever had.
//
// Linux's rusage will not do: it starts a child at the peak of its parent.
func (c *child) stopForPeak() (int64, error) {
	defer c.stop()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, err = fmt.Sscanf(peak, "%d kB", &kibibytes)
	return kibibytes << 10, err
}
