package loop_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/oneloop-go/oneloop/loop"
)

// A piece of a random program is the same thing twice: as JavaScript, and in Go.
type piece[T any] struct {
	js  string
	run func(*machine, *loop.Task) T
}

type (
	promise   = *loop.Promise[string]
	statement = piece[error] // an error is an exception
)

// Programs share promises and timers through this many numbered slots.
const slots = 4

// A machine is the state of a program as it runs. prelude is its JavaScript twin.
type machine struct {
	trace    []string
	promises [slots]promise
	settlers [slots]func(string, error)
	timers   [slots]*loop.Timer
}

const prelude = `const log = s => { trace.push(s) }, P = [], S = [], T = [];
const fresh = i => P[i] = new Promise((resolve, reject) => S[i] = { resolve, reject });
const sleep = () => new Promise(resolve => setTimeout(resolve, 1));
const every = f => {
  let runs = 0, running = false;
  const timer = setInterval(() => {
    if (running) return;
    if (++runs == 3) clearInterval(timer);
    running = true;
    f(() => running = false);
  }, 1);
  return timer;
};
for (let i = 0; i < 4; i++) fresh(i);
(async () => { for (let i = 0; i < 24; i++) { await sleep(); S[i % 4].resolve("late") } })();
`

func (m *machine) log(s string) { m.trace = append(m.trace, s) }

func (m *machine) fresh(c loop.Context, i int) promise {
	m.promises[i], m.settlers[i] = loop.NewPromise[string](c)
	return m.promises[i]
}

type generator struct {
	*rand.Rand
	names int
}

// program returns a random program. All its timers have one delay, as Node's order is
// not deterministic for mixed ones.
func program(seed uint64) statement {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	main := g.block(4+g.IntN(8), 3, true, false)
	return statement{"(async () => {\n" + main.js + "})();", func(m *machine, c *loop.Task) error {
		for i := range slots {
			m.fresh(c, i)
		}
		loop.Go(c, plain(func(c *loop.Task) { // so that few programs stop early
			for i := range 24 {
				_ = loop.Sleep(c, ms)
				m.settlers[i%slots]("late", nil)
			}
		}))
		loop.Go(c, func(c *loop.Task) error { return main.run(m, c) })
		return nil
	}}
}

func (g *generator) name() string {
	g.names++
	return strconv.Itoa(g.names)
}

// block returns n statements, and logs each step so that any change of order shows.
func (g *generator) block(n, depth int, awaits, throws bool) statement {
	var js strings.Builder
	var body []statement
	for i := range 2*n + 1 {
		s := g.mark()
		if i%2 == 1 {
			s = g.statement(depth, awaits, throws)
		}
		body = append(body, s)
		js.WriteString("  " + strings.ReplaceAll(s.js, "\n", "\n  ") + "\n")
	}
	return statement{js.String(), func(m *machine, c *loop.Task) error {
		for _, s := range body {
			if err := s.run(m, c); err != nil {
				return err
			}
		}
		return nil
	}}
}

func effect(js string, run func(*machine, *loop.Task)) statement {
	return statement{js, func(m *machine, c *loop.Task) error { run(m, c); return nil }}
}

func (g *generator) mark() statement {
	name := g.name()
	return effect(fmt.Sprintf("log(%q);", name), func(m *machine, _ *loop.Task) { m.log(name) })
}

func (g *generator) statement(depth int, awaits, throws bool) statement {
	i, name := g.IntN(slots), g.name()
	switch n := g.IntN(20); {
	case n < 5 && awaits:
		return g.await(depth, throws)
	case n == 5 && throws:
		return statement{fmt.Sprintf("throw %q;", name), func(*machine, *loop.Task) error { return errors.New(name) }}
	case n == 6:
		return effect(fmt.Sprintf("clearTimeout(T[%d]);", i), func(m *machine, _ *loop.Task) {
			if m.timers[i] != nil {
				m.timers[i].Stop()
			}
		})
	case n == 7:
		return effect(fmt.Sprintf("S[%d].reject(%q);", i, name), func(m *machine, _ *loop.Task) { m.settlers[i]("", errors.New(name)) })
	case n < 10 || depth <= 0:
		return effect(fmt.Sprintf("S[%d].resolve(%q);", i, name), func(m *machine, _ *loop.Task) { m.settlers[i](name, nil) })
	case n < 15:
		return g.schedule(depth)
	default:
		p := g.promise(depth)
		return effect(fmt.Sprintf("P[%d] = %s;", i, p.js), func(m *machine, c *loop.Task) { m.promises[i] = p.run(m, c) })
	}
}

func (g *generator) await(depth int, throws bool) statement {
	if g.IntN(4) == 0 {
		return statement{"await sleep();", func(_ *machine, c *loop.Task) error { return loop.Sleep(c, ms) }}
	}
	p, rethrow := g.promise(depth), throws && g.IntN(2) == 0
	js := fmt.Sprintf(`log("=" + await %s);`, p.js)
	if !rethrow {
		js = fmt.Sprintf(`try { %s } catch (e) { log("!" + e) }`, js)
	}
	return statement{js, func(m *machine, c *loop.Task) error {
		v, err := p.run(m, c).Await(c)
		switch {
		case c.Err() != nil: // the program is over, and this await would never have ended
			return c.Err()
		case err == nil:
			m.log("=" + v)
		case rethrow:
			return err
		default:
			m.log("!" + show(err))
		}
		return nil
	}}
}

// show writes an error as the JavaScript side does. There Any fails with an array.
func show(err error) string { return strings.ReplaceAll(err.Error(), "\n", ",") }

func (g *generator) schedule(depth int) statement {
	i, body := g.IntN(slots), g.block(g.IntN(3), depth-1, true, false)
	callback := func(m *machine) func(*loop.Task) { return func(c *loop.Task) { _ = body.run(m, c) } }
	switch g.IntN(5) {
	case 0, 1:
		return effect(fmt.Sprintf("queueMicrotask(async () => {\n%s});", body.js), func(m *machine, c *loop.Task) {
			loop.Microtask(c, callback(m))
		})
	case 2, 3:
		return effect(fmt.Sprintf("T[%d] = setTimeout(async () => {\n%s}, 1);", i, body.js), func(m *machine, c *loop.Task) {
			m.timers[i] = loop.After(c, ms, callback(m))
		})
	default:
		// A run that never ends would tick for ever, so a later timer stops this one.
		js := "{ const timer = T[%d] = every(async done => {\n%s  done();\n}); (async () => { for (let i = 0; i < 5; i++) await sleep(); clearInterval(timer) })(); }"
		return effect(fmt.Sprintf(js, i, body.js), func(m *machine, c *loop.Task) {
			var timer *loop.Timer
			runs := 0
			timer = loop.Every(c, ms, func(c *loop.Task) {
				if runs++; runs == 3 {
					timer.Stop()
				}
				callback(m)(c)
			})
			m.timers[i] = timer
			loop.Go(c, plain(func(c *loop.Task) {
				for range 5 {
					_ = loop.Sleep(c, ms)
				}
				timer.Stop()
			}))
		})
	}
}

func (g *generator) promise(depth int) piece[promise] {
	i, name := g.IntN(slots), g.name()
	n := g.IntN(20)
	if depth <= 0 {
		n %= 7
	}
	var js string
	var run func(*machine, *loop.Task) promise
	switch {
	case n < 2:
		js, run = fmt.Sprintf("P[%d]", i), func(m *machine, _ *loop.Task) promise { return m.promises[i] }
	case n < 4:
		js, run = fmt.Sprintf("Promise.resolve(%q)", name), func(_ *machine, c *loop.Task) promise { return loop.Resolve(c, name) }
	case n == 4:
		js, run = fmt.Sprintf("Promise.reject(%q)", name), func(_ *machine, c *loop.Task) promise { return loop.Reject[string](c, errors.New(name)) }
	case n < 7:
		js = fmt.Sprintf("new Promise(resolve => setTimeout(resolve, 1, %q))", name)
		run = func(_ *machine, c *loop.Task) promise {
			p, settle := loop.NewPromise[string](c)
			loop.After(c, ms, func(*loop.Task) { settle(name, nil) })
			return p
		}
	case n == 7:
		js, run = fmt.Sprintf("fresh(%d)", i), func(m *machine, c *loop.Task) promise { return m.fresh(c, i) }
	case n < 11:
		body := g.block(g.IntN(4), depth-1, true, true)
		js = fmt.Sprintf("(async () => {\n%s  return %q;\n})()", body.js, name)
		run = func(m *machine, c *loop.Task) promise {
			return loop.Async(c, func(c *loop.Task) (string, error) { return name, body.run(m, c) })
		}
	case n < 16:
		return g.reaction(depth)
	default:
		return g.combination(depth)
	}
	return piece[promise]{js, run}
}

// reaction returns a Then or a Catch. Its callback is async in JavaScript exactly if it
// awaits in Go, so one that may await is made to.
func (g *generator) reaction(depth int) piece[promise] {
	source, name := g.promise(depth-1), g.name()
	keyword, first := "", g.mark()
	if g.IntN(2) == 0 {
		keyword, first = "async ", g.await(depth-1, true)
	}
	rest := g.block(g.IntN(3), depth-1, keyword != "", true)
	callback := fmt.Sprintf("%sv => {\n  log(\"<\" + v); %s\n%s  return %q;\n}", keyword, first.js, rest.js, name)
	react := func(m *machine, c *loop.Task, v string) (string, error) {
		if c.Err() != nil { // the program is over
			return "", c.Err()
		}
		m.log("<" + v)
		if err := first.run(m, c); err != nil {
			return "", err
		}
		return name, rest.run(m, c)
	}
	if g.IntN(3) == 0 {
		return piece[promise]{source.js + ".catch(" + callback + ")", func(m *machine, c *loop.Task) promise {
			return loop.Catch(c, source.run(m, c), func(c *loop.Task, err error) (string, error) { return react(m, c, show(err)) })
		}}
	}
	return piece[promise]{source.js + ".then(" + callback + ")", func(m *machine, c *loop.Task) promise {
		return loop.Then(c, source.run(m, c), func(c *loop.Task, v string) (string, error) { return react(m, c, v) })
	}}
}

func (g *generator) combination(depth int) piece[promise] {
	var kind struct {
		js  string
		run func(loop.Context, ...promise) promise
	}
	least := 1
	switch g.IntN(4) {
	case 0:
		kind.js, kind.run = "Promise.race([%s])", loop.Race[string]
	case 1:
		kind.js = "Promise.any([%s]).catch(e => { throw e.errors })"
		kind.run = func(c loop.Context, ps ...promise) promise {
			return loop.Catch(c, loop.Any(c, ps...), func(_ *loop.Task, err error) (string, error) { return "", err })
		}
	case 2:
		least, kind.js = 0, "Promise.all([%s]).then(all => all.join())"
		kind.run = func(c loop.Context, ps ...promise) promise {
			return loop.Then(c, loop.All(c, ps...), func(_ *loop.Task, all []string) (string, error) { return strings.Join(all, ","), nil })
		}
	case 3:
		least, kind.js = 0, `Promise.allSettled([%s]).then(all => all.map(r => r.value ?? "!" + r.reason).join())`
		kind.run = func(c loop.Context, ps ...promise) promise {
			return loop.Then(c, loop.AllSettled(c, ps...), func(_ *loop.Task, all []loop.Result[string]) (string, error) {
				texts := make([]string, len(all))
				for i, r := range all {
					if texts[i] = r.Value; r.Err != nil {
						texts[i] = "!" + show(r.Err)
					}
				}
				return strings.Join(texts, ","), nil
			})
		}
	}

	parts := make([]piece[promise], least+g.IntN(4))
	texts := make([]string, len(parts))
	for i := range parts {
		parts[i] = g.promise(depth - 1)
		texts[i] = parts[i].js
	}
	return piece[promise]{fmt.Sprintf(kind.js, strings.Join(texts, ", ")), func(m *machine, c *loop.Task) promise {
		ps := make([]promise, len(parts))
		for i, part := range parts {
			ps[i] = part.run(m, c)
		}
		return kind.run(c, ps...)
	}}
}
