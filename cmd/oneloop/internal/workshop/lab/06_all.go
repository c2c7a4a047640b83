package lab

import (
	"encoding/json"
	"math/rand/v2"
	"slices"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
)

// All is exercise 6.
func All(prices func(c *app.Ctx, fetch func(c loop.Context, shop string) *loop.Promise[int]) error) Exercise {
	shops := []string{"north", "south", "west"}
	want := rand.Perm(10_000)[:len(shops)]
	price := map[string]int{}
	for i, shop := range shops {
		price[shop] = want[i]
	}
	check := func(s *session) {
		type call struct {
			shop, where string
			settle      func(int, error)
		}
		var calls list[call]
		s.serve(func(c *app.Ctx) error {
			return prices(c, func(c loop.Context, shop string) *loop.Promise[int] {
				p, settle := loop.NewPromise[int](c)
				if calls.add(call{shop, s.here(), settle}) >= len(shops) {
					s.fault("There was a fourth fetch, at %s. Ask each shop once.", s.here())
				}
				return p
			})
		})
		r := s.get("")
		s.until("The handler never called fetch", func() bool { return len(calls.all()) > 0 || r.done.Load() })
		s.quiet()
		arrived := calls.all()
		switch {
		case r.done.Load():
			s.fatal("The handler answered before any shop had: %v.", r)
		case len(arrived) < len(shops):
			s.fatal("Only %d of the 3 fetches had started when the handler stopped to await the one at %s.\n"+
				"Here the shops answer only once all three have been asked.", len(arrived), arrived[len(arrived)-1].where)
		}
		for _, call := range slices.Backward(arrived) {
			s.post(func(*loop.Task) { call.settle(price[call.shop], nil) })
		}
		var got []int
		if err := json.Unmarshal([]byte(s.await(r).text()), &got); err != nil || !slices.Equal(got, want) {
			s.fatal("The answer should be the prices of north, south and west in that order, %v. It was %v.", want, r)
		}
	}
	show := func(s *session) {
		s.serve(func(c *app.Ctx) error {
			return prices(c, func(c loop.Context, shop string) *loop.Promise[int] {
				return loop.Async(c, func(t *loop.Task) (int, error) {
					s.say("%s is asked", shop)
					defer s.say("%s answers", shop)
					return price[shop], loop.Sleep(t, slow/2)
				})
			})
		})
		s.watch(s.get(""))
	}
	return exercise(prices, check, show)
}
