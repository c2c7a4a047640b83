package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"
)

// peakGrowth returns how many bytes p's peak resident memory is, after work, above what it held before.
func (p *process) peakGrowth(work func() error) (float64, error) {
	before, err := p.memory("VmRSS")
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	peak, err := p.memory("VmHWM")
	return peak - before, err
}

// memoryAfter waits for d, and returns p's resident bytes.
func (p *process) memoryAfter(ctx context.Context, d time.Duration) (float64, error) {
	if err := sleep(ctx, d); err != nil {
		return 0, err
	}
	return p.memory("VmRSS")
}

func (p *process) memory(field string) (bytes float64, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
	if err == nil {
		_, value, _ := strings.Cut(string(status), field+":")
		_, err = fmt.Sscanf(value, "%f kB", &bytes)
	}
	if err != nil {
		return 0, fmt.Errorf("reading the server's memory, which needs Linux: %w", err)
	}
	return bytes * 1024, nil
}
