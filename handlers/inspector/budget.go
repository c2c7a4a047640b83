package inspector

import (
	"cmp"
	"slices"
	"time"
)

// A use is how much of the CPU budget one kind of work has had of late, for one route.
type use struct {
	Route   string  `json:"route"`
	Kind    string  `json:"kind"`
	Share   float64 `json:"share"` // of the whole budget
	Running int     `json:"running"`
	Queued  int     `json:"queued"`
}

// rankUses orders the users of the budget by their share between two snapshots, and leaves out the idle.
func rankUses(earlier, later snapshot, slots int) []use {
	type user struct{ route, kind string }
	before := map[user]time.Duration{}
	for _, u := range earlier.budget {
		before[user{u.Route, u.Kind}] = u.Time
	}
	whole := max((later.Uptime-earlier.Uptime)*time.Duration(slots), 1)
	uses := []use{}
	for _, u := range later.budget {
		if took := u.Time - before[user{u.Route, u.Kind}]; took > 0 || u.Running+u.Queued > 0 {
			uses = append(uses, use{u.Route, u.Kind, min(float64(took)/float64(whole), 1), u.Running, u.Queued})
		}
	}
	slices.SortStableFunc(uses, func(a, b use) int { return cmp.Compare(b.Share, a.Share) })
	return uses[:min(len(uses), shownRoutes)]
}
