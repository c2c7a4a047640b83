package lab

import (
	"math/rand/v2"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
)

const chunk = 1000

// Chunks is exercise 7.
func Chunks(checksum func(c *app.Ctx, items []int, weigh func(item int) int) error) Exercise {
	weights, items, want := make([]int, 5*chunk+1+rand.IntN(chunk-1)), []int(nil), 0
	for item := range weights {
		weights[item] = 1 + rand.IntN(1000)
		items, want = append(items, item), want+weights[item]
	}
	check := func(s *session) {
		var (
			run   int // items since the probe's last turn; only loop code touches it
			where string
		)
		probe := func(*loop.Task) {
			if run > chunk {
				s.fault("The loop froze at %s: %d items were weighed in a row while another task waited for a turn.\n"+
					"Let the queue move at least every %d. Awaiting a promise that has settled lets in only microtasks.", where, run, chunk)
			}
			run = 0
		}
		s.serve(func(c *app.Ctx) error {
			return checksum(c, items, func(item int) int {
				if !s.loop.Held() {
					s.fault("weigh was called off the loop, at %s.\nIt reads state that belongs to the loop, so on a worker it is a data race.", s.here())
					return 0
				}
				switch run++; run {
				case 1:
					s.post(probe)
				case chunk + 1:
					where = s.here()
				}
				return weights[item]
			})
		})
		r := s.await(s.get(""))
		s.ping() // queues behind the last probe
		s.expect(r, "the sum of all the weights", want)
	}
	show := func(s *session) {
		s.serve(func(c *app.Ctx) error {
			return checksum(c, items, func(item int) int {
				if item%100 == 0 {
					time.Sleep(slow / 125)
				}
				return weights[item]
			})
		})
		s.watch(s.get(""))
	}
	return exercise(checksum, check, show)
}
