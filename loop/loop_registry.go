package loop

import (
	"slices"
	"sync"
	"sync/atomic"
	"weak"
)

// openLoops lets Do see that its caller is on another loop. It is copied to be changed.
var openLoops struct {
	sync.Mutex
	list atomic.Pointer[[]weak.Pointer[Loop]]
}

func register(l *Loop) { relist(nil, weak.Make(l)) }

func unregister(l *Loop) { relist(l) }

func relist(remove *Loop, add ...weak.Pointer[Loop]) {
	openLoops.Lock()
	defer openLoops.Unlock()
	if old := openLoops.list.Load(); old != nil {
		add = append(add, *old...)
	}
	list := slices.DeleteFunc(add, func(p weak.Pointer[Loop]) bool { l := p.Value(); return l == nil || l == remove })
	openLoops.list.Store(&list)
}

const doOnLoop = "loop: Do was called on the loop, which would stop until Do returned, perhaps for ever. " +
	"Call the function directly or, for another loop, call Do from a job or use Post"

// mustHoldNone keeps a loop from waiting for itself, and two loops from waiting for each other.
func mustHoldNone() {
	for _, p := range *openLoops.list.Load() {
		if l := p.Value(); l != nil && l.Held() {
			panic(doOnLoop)
		}
	}
}
