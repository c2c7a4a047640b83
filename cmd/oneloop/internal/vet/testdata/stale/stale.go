// Package stale has races across an await, and their cures.
package stale

import (
	"context"
	"errors"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
)

var total int

func fetch(c loop.Context) int { loop.Yield(c); return 1 }

func variables(c *app.Ctx) error {
	n := total
	loop.Sleep(c, 1)
	total = n + 1 // want `^total is written from a value that was read before an await \(stale.go:\d+\): variables → loop.Sleep .*; fix: .*loop.Lock`

	total += fetch(c)        // want `variables → fetch → loop.Yield`
	total = total + fetch(c) // want `total is written from`

	var doubled = total * 2
	app.Bind[int](c)
	total = doubled // want `app.Bind`

	n = total
	total, _ = workers.CPU(c, func(context.Context) (int, error) { return n + 1, nil }).Await(c) // want `total is written from`

	n = total
	for range (streaming.Source[int]{}).Batches(c) {
		n++
	}
	total = n // want `Batches`
	return nil
}

func cured(c *app.Ctx) error {
	n := fetch(c)
	total += n
	total = fetch(c)

	n = total
	fetch(c)
	n = total
	total = n + 1

	own := 0
	own += fetch(c)

	n = total
	if c.Query("x") == "" {
		fetch(c)
		return nil
	}
	total = n + 1
	return nil
}

func middleware(next app.Handler) app.Handler {
	count := 0
	return func(c *app.Ctx) error {
		n := count
		err := next(c)
		count = n + 1 // want `count is written from .* → next`
		return err
	}
}

type account struct{ balance, version int }

type bank struct {
	balances map[string]int
	values   map[string]account
	accounts map[string]*account
	log      []string
	cursor   int
	failures int
	seats    int
	taken    map[string]bool
	locks    loop.Lock[string]
}

func Routes(a *app.App) {
	b := &bank{}
	a.Use(middleware)
	a.Post("/", b.elements)
	a.Every("", 1, b.poll)
}

func (b *bank) elements(c *app.Ctx) error {
	balance, value, pointer, log := b.balances["a"], b.values["a"], b.accounts["a"], b.log
	was := pointer.balance
	fetch(c)
	b.balances["b"] = balance
	b.balances["a"] = balance - 1 // want `b.balances\["a"\] is written from`
	value.balance++
	b.values["a"] = value // want `b.values\["a"\] is written from`
	pointer.balance++
	pointer.balance = was + 1 // want `pointer.balance is written from`
	b.accounts["a"] = pointer
	b.log = append(log, "") // want `b.log is written from`
	b.log = append(b.log, "")

	own := &account{}
	own.balance += fetch(c)
	return nil
}

func (x *bank) get(name string) int    { return x.balances[name] }
func (x *bank) set(name string, n int) { x.balances[name] = n }

func (b *bank) accessors(c *app.Ctx, from, to string) error {
	n := b.get(from)
	fetch(c)
	b.set(to, n)
	b.set(from, n-1) // want `b.balances\[from\] is written from`
	b.set(from, b.get(from)-1)
	return nil
}

// Runs of a timer never overlap, and nothing else writes the cursor.
func (b *bank) poll(t *loop.Task) error {
	b.cursor += fetch(t)
	b.seats += fetch(t) // want `b.seats is written from`
	return nil
}

func (b *bank) locked(c *app.Ctx) error {
	early := b.seats
	release, _ := b.locks.Acquire(c, "a")
	b.seats = early // want `loop.Lock.Acquire`
	b.balances["a"] += fetch(c)
	b.underLock(c)
	n := b.seats
	release()
	fetch(c)
	b.seats = n // want `b.seats is written from`
	return nil
}

func (b *bank) underLock(c *app.Ctx) { b.balances["z"] = b.balances["z"] + fetch(c) }

func (b *bank) withLock(c loop.Context, f func()) {
	release, _ := b.locks.Acquire(c, "a")
	defer release()
	f()
}

func (b *bank) lockedByHelper(c *app.Ctx) error {
	b.withLock(c, func() { b.balances["a"] += fetch(c) })
	return nil
}

func (b *bank) comparesVersions(c *app.Ctx) error {
	a := b.accounts["a"]
	version, balance := a.version, a.balance
	fetch(c)
	if a.version != version {
		return errTaken
	}
	a.balance, a.version = balance+1, version+1
	return nil
}

var errTaken = errors.New("taken")

func (b *bank) book(c *app.Ctx, seat string) error {
	if b.taken[seat] {
		return app.Errorf(409, "taken")
	}
	if err := loop.Yield(c); err != nil {
		return err
	}
	b.taken[seat] = true // want `b.taken\[seat\] is written on the strength of a check .*; fix: write before the await`
	return nil
}

func (b *bank) bookByLookUp(c *app.Ctx, seat string) error {
	if _, taken := b.balances[seat]; taken {
		return c.Text(409, "taken")
	}
	fetch(c)
	b.balances[seat] = 1 // want `strength of a check`
	return nil
}

func (b *bank) bookIfLeft(c *app.Ctx) {
	if b.seats > 0 {
		fetch(c)
		b.seats-- // want `strength of a check`
	}
}

func (b *bank) reserveFirst(c *app.Ctx, seat string) error {
	if b.taken[seat] || b.seats == 0 {
		return errTaken
	}
	b.taken[seat] = true
	b.seats--
	if fetch(c) == 0 {
		b.taken[seat] = false
		b.seats++
	}
	return nil
}

func (b *bank) checkAgain(c *app.Ctx, seat string) error {
	if b.taken[seat] {
		return errTaken
	}
	fetch(c)
	if b.taken[seat] {
		return errTaken
	}
	b.taken[seat] = true
	return nil
}

func (b *bank) fillCache(c *app.Ctx) error {
	if n, ok := b.balances["a"]; ok {
		return c.JSON(200, n)
	}
	b.balances["a"] = fetch(c)
	return nil
}

func (b *bank) breaker(c *app.Ctx) error {
	if b.failures > 5 {
		return errTaken
	}
	if err := loop.Yield(c); err != nil {
		b.failures++
		return err
	}
	b.failures = 0
	return nil
}

func siblings(t *loop.Task) {
	sum, each, alone := 0, 0, 0
	loop.Map(t, []int{1, 2}, 2, func(t *loop.Task, _ int) (int, error) {
		sum += fetch(t) // want `sum is written from`
		return 0, nil
	})
	for range 2 {
		loop.Go(t, func(t *loop.Task) error {
			each += fetch(t) // want `each is written from`
			return nil
		})
	}
	loop.Go(t, func(t *loop.Task) error { alone += fetch(t); return nil })
}
