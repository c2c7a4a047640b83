package lab

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
)

// A Shop has the three stages of a checkout. Each needs the result of the one before. Loop only.
type Shop struct {
	s      *session
	delay  time.Duration
	values [4]string // a name, then what each stage gives
	fails  string    // the stage that does, if any
	err    error
	failed list[string] // where that stage was called
	called list[string]
}

var stages = []string{"FindUser", "LoadCart", "Charge"}

// FindUser gives the id of the user with that name.
func (p *Shop) FindUser(c loop.Context, name string) *loop.Promise[string] {
	return p.stage(c, 0, name)
}

// LoadCart gives the id of a user's cart.
func (p *Shop) LoadCart(c loop.Context, user string) *loop.Promise[string] {
	return p.stage(c, 1, user)
}

// Charge takes the money for a cart, and gives a receipt.
func (p *Shop) Charge(c loop.Context, cart string) *loop.Promise[string] { return p.stage(c, 2, cart) }

func (p *Shop) stage(c loop.Context, i int, input string) *loop.Promise[string] {
	name := stages[i]
	switch failed := p.failed.all(); {
	case p.s.showing:
		p.s.say("%s(%q) starts", name, input)
	case len(failed) > 0:
		p.s.fault("%s failed, but %s was still called, at %s.\nThe error of the call at %s is lost.", p.fails, name, p.s.here(), failed[0])
	case input != p.values[i]:
		p.s.fault("%s was given %q at %s, and should get %q.\nEach stage needs the result of the one before.", name, input, p.s.here(), p.values[i])
	}
	p.called.add(name)
	if name == p.fails {
		p.failed.add(p.s.here())
	}
	promise, settle := loop.NewPromise[string](c)
	loop.After(loop.Detach(c), p.delay, func(*loop.Task) {
		if name == p.fails {
			p.s.say("%s fails: %v", name, p.err)
			settle("", p.err)
			return
		}
		settle(p.values[i+1], nil)
	})
	return promise
}

// Pyramid is exercise 5.
func Pyramid(checkout func(c *app.Ctx, shop *Shop) error) Exercise {
	// serve has a shop for each stage that may fail, and one under "" in which none does.
	serve := func(s *session, delay time.Duration) map[string]*Shop {
		shops := map[string]*Shop{}
		for _, fails := range append([]string{""}, stages...) {
			id := rand.Text()[:8]
			shops[fails] = &Shop{
				s: s, delay: delay, fails: fails, err: errors.New("outage " + id),
				values: [4]string{"ada", "user-" + rand.Text()[:8], "cart-" + rand.Text()[:8], "receipt-" + rand.Text()[:8]},
			}
		}
		s.serve(func(c *app.Ctx) error { return checkout(c, shops[c.Query("fails")]) })
		return shops
	}
	check := func(s *session) {
		shops := serve(s, 0)
		s.expect(s.get("name=ada"), "the receipt", shops[""].values[3])
		for _, stage := range stages {
			r := s.await(s.get("name=ada&fails=" + stage))
			shop := shops[stage]
			if err := r.err.Load(); r.succeeded() || err == nil || !errors.Is(*err, shop.err) && !strings.Contains(fmt.Sprint(*err), shop.err.Error()) {
				s.fatal("%s failed at %s, and the handler should return that error.\nIt answered %v.", stage, strings.Join(shop.failed.all(), ", "), r)
			}
		}
		s.quiet()
		if called := shops[""].called.all(); !slices.Equal(called, stages) {
			s.fatal("The stages should run once each, as %v. They ran as %v.", stages, called)
		}
		s.shutdown()
		for _, stage := range stages {
			if n := s.log.mentions(shops[stage].err.Error()); n > 1 {
				s.fatal("The failure of %s was reported %d times.\nReturn it and do no more: the app logs what a handler returns.", stage, n)
			}
		}
	}
	show := func(s *session) {
		serve(s, slow/20)
		s.watch(s.get("name=ada&fails=LoadCart"))
	}
	return exercise(checkout, check, show)
}
