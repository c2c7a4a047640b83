// Package procs shares the machine's processors between the loop and the CPU workers.
//
// Goroutines alone do not protect the loop: busy ones occupy every scheduler P, and
// the network poller then waits for a preemption. So the process gets one more P for
// each worker, and threads that compute yield to the others in the kernel.
package procs

import (
	"math"
	"os"
	"runtime"
	"sync"
)

// A Plan says how wide the CPU pool may be.
type Plan struct {
	Workers int
	Procs   int    // GOMAXPROCS, while the plan holds
	Limit   string // why GOMAXPROCS was left alone; empty if it was raised
}

// spareProcs are for the loop to use while the kernel has descheduled threads that hold other Ps.
const spareProcs = 4

// Reserve makes room for CPU workers: as many as asked for or, with zero, as many as
// fit. Until release is called, it raises GOMAXPROCS whenever they are at work, unless somebody
// has set that or a CPU quota applies. In that case the workers leave the loop one core.
func Reserve(workers int) (plan Plan, release func()) {
	extraProcs.mu.Lock()
	defer extraProcs.mu.Unlock()
	base := runtime.GOMAXPROCS(0) - extraProcs.added
	plan = choose(workers, base, runtime.NumCPU(), os.Getenv("GOMAXPROCS") != "", cpuQuota())
	if plan.Limit != "" {
		return plan, func() {}
	}

	extra := plan.Workers + spareProcs
	extraProcs.reserved += extra
	extraProcs.raise()
	plan.Procs = base + extraProcs.reserved
	return plan, sync.OnceFunc(func() {
		extraProcs.mu.Lock()
		defer extraProcs.mu.Unlock()
		extraProcs.reserved -= extra
		if extraProcs.raise(); extraProcs.reserved == 0 {
			runtime.SetDefaultGOMAXPROCS() // follows changes of quota again
		}
	})
}

// choose takes the quota in cores, or zero if there is none.
func choose(workers, procs, cores int, explicit bool, quota float64) Plan {
	plan := Plan{Workers: cores, Procs: procs}
	switch {
	case quota > 0 && quota < float64(cores):
		// Throttling stops the whole process, whatever its threads' priorities.
		plan.Limit = "a CPU quota applies"
		plan.Workers = max(min(int(math.Floor(quota)), procs)-1, 1)
	case explicit || procs != cores:
		plan.Limit = "GOMAXPROCS is set"
		plan.Workers = max(min(procs-1, cores), 1)
	}
	if workers > 0 {
		plan.Workers = workers
	}
	return plan
}
