package procs

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// cgroupQuota returns the tightest CPU quota, in cores, on this process's control
// group and those above it, or zero. The runtime reads the same files, but rounds what
// it finds up to two Ps and does not tell.
func cgroupQuota(root fs.FS) (cores float64) {
	read := func(name ...string) string {
		text, _ := fs.ReadFile(root, path.Join(name...)) // no file, no quota
		return strings.TrimSpace(string(text))
	}
	for line := range strings.Lines(read("proc/self/cgroup")) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(line, ":")
		if controllers != "" && !slices.Contains(strings.Split(controllers, ","), "cpu") {
			continue
		}
		for group = path.Clean("/" + group); ; group = path.Dir(group) {
			limit := read("sys/fs/cgroup", group, "cpu.max")
			if controllers != "" { // version 1
				dir := path.Join("sys/fs/cgroup/cpu", group)
				limit = read(dir, "cpu.cfs_quota_us") + " " + read(dir, "cpu.cfs_period_us")
			}
			var quota, period float64
			if _, err := fmt.Sscan(limit, &quota, &period); err == nil && quota > 0 && period > 0 {
				if cores == 0 || quota/period < cores {
					cores = quota / period
				}
			}
			if group == "/" {
				break
			}
		}
	}
	return cores
}
