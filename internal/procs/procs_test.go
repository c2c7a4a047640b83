package procs

import (
	"runtime"
	"testing"
)

func TestChoose(t *testing.T) {
	for name, tt := range map[string]struct {
		asked, procs, cores int
		explicit            bool
		quota               float64
		workers             int
		limited             bool
	}{
		"a free machine gets a worker per core": {procs: 8, cores: 8, workers: 8},
		"a number that was asked for stands":    {asked: 3, procs: 8, cores: 8, workers: 3},
		"GOMAXPROCS in the environment":         {procs: 8, cores: 8, explicit: true, workers: 7, limited: true},
		"GOMAXPROCS above the cores":            {procs: 8, cores: 2, explicit: true, workers: 2, limited: true},
		"GOMAXPROCS set in code":                {procs: 4, cores: 8, workers: 3, limited: true},
		"a quota":                               {procs: 5, cores: 8, quota: 4.5, workers: 3, limited: true},
		"a quota that the runtime rounds away":  {procs: 2, cores: 2, quota: 0.5, workers: 1, limited: true},
		"a quota that cannot be reached":        {procs: 2, cores: 2, quota: 4, workers: 2},
	} {
		t.Run(name, func(t *testing.T) {
			plan := choose(tt.asked, tt.procs, tt.cores, tt.explicit, tt.quota)
			if plan.Workers != tt.workers || (plan.Limit != "") != tt.limited {
				t.Errorf("got %+v, want %d workers and limited=%v", plan, tt.workers, tt.limited)
			}
		})
	}
}

func TestOverlappingReservationsAreUndone(t *testing.T) {
	before := runtime.GOMAXPROCS(0)
	first, releaseFirst := Reserve(2)
	if first.Limit != "" {
		t.Skip(first.Limit)
	}
	BeginWork()
	defer EndWork()
	_, releaseSecond := Reserve(3)
	for _, step := range []struct {
		release func()
		extra   int
	}{{func() {}, 5 + 2*spareProcs}, {releaseFirst, 3 + spareProcs}, {releaseFirst, 3 + spareProcs}, {releaseSecond, 0}} {
		step.release()
		if got := runtime.GOMAXPROCS(0); got != before+step.extra {
			t.Errorf("GOMAXPROCS is %d, want %d", got, before+step.extra)
		}
	}
}

func TestExtraProcsComeAndGoWithHeavyWork(t *testing.T) {
	before := runtime.GOMAXPROCS(0)
	plan, release := Reserve(2)
	defer release()
	if plan.Limit != "" {
		t.Skip(plan.Limit)
	}
	quiet := func() { extraProcs.lowerIfQuiet(); extraProcs.lowerIfQuiet() }
	for i, step := range []struct {
		do   func()
		want int
	}{{quiet, before}, {BeginWork, plan.Procs}, {quiet, plan.Procs}, {func() { EndWork(); quiet() }, before}, {release, before}, {quiet, before}} {
		if step.do(); runtime.GOMAXPROCS(0) != step.want {
			t.Errorf("step %d: GOMAXPROCS is %d, want %d", i, runtime.GOMAXPROCS(0), step.want)
		}
	}
}
