package http1

import (
	"math"
	"testing"
)

type abortCounter int

func (*abortCounter) HungUp(bool) {}
func (n *abortCounter) Aborted()  { *n++ }

func TestAWatchBelongsToOneExchange(t *testing.T) {
	for _, id := range []uint64{0, 1<<(64-watchFlagBits) - 1, math.MaxUint64} { // IDs start anywhere, and wrap
		c := new(conn)
		client := Client{c}
		var earlier, later abortCounter
		c.watch.reset(id)
		client.Watch(id, &earlier, false)
		c.watch.abort()

		c.watch.reset(id + 1)
		c.watch.abort()
		client.Watch(id+1, &later, false)
		client.Watch(id, &earlier, true) // too late
		c.watch.abort()
		if earlier != 1 || later != 1 || c.watch.watcher != nil || client.Serving(id) || !client.Serving(id+1) {
			t.Errorf("from ID %d: the listeners heard %d and %d, and the watcher is %v", id, earlier, later, c.watch.watcher)
		}
	}
}
