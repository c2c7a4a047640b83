package main

import (
	"context"
	"os"
	"regexp"
	"runtime"
)

type machine struct {
	CPU      string `json:"cpu"`
	Cores    int    `json:"cores"`
	Platform string `json:"platform"`
}

func describeMachine(ctx context.Context) machine {
	m := machine{CPU: "unknown CPU", Cores: runtime.NumCPU(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	switch runtime.GOOS {
	case "linux":
		info, _ := os.ReadFile("/proc/cpuinfo") // Without it the CPU stays unknown.
		if match := regexp.MustCompile(`(?m)^model name\s*: (.+)`).FindSubmatch(info); match != nil {
			m.CPU = string(match[1])
		}
	case "darwin":
		if name, err := output(command(ctx, "sysctl", "-n", "machdep.cpu.brand_string")); err == nil {
			m.CPU = name
		}
	}
	return m
}
