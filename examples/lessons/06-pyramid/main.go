// Pyramid writes three timers, each of which needs the result of the last, in four styles.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/oneloop-go/oneloop/handlers/inspector"
	"github.com/oneloop-go/oneloop/loop"
)

type callback = func(err error, dish string)

// step takes 100 ms to do one thing to a dish.
func step(t *loop.Task, verb, dish string, done callback) {
	loop.After(t, 100*time.Millisecond, func(*loop.Task) {
		fmt.Print(verb, " > ")
		if verb == "baked" && dish == "shaped ice" {
			done(errors.New("it melted"), "")
			return
		}
		done(nil, verb+" "+dish)
	})
}

func nested(t *loop.Task, dish string, done callback) {
	step(t, "shaped", dish, func(err error, dish string) {
		if err != nil {
			done(err, "")
			return
		}
		step(t, "baked", dish, func(err error, dish string) {
			if err != nil {
				done(err, "")
				return
			}
			step(t, "sliced", dish, func(err error, dish string) {
				done(err, dish)
			})
		})
	})
}

// named is flat, but reads from the bottom up, and each function still passes errors on.
func named(t *loop.Task, dish string, done callback) {
	slice := func(err error, dish string) {
		if err != nil {
			done(err, "")
			return
		}
		step(t, "sliced", dish, done)
	}
	bake := func(err error, dish string) {
		if err != nil {
			done(err, "")
			return
		}
		step(t, "baked", dish, slice)
	}
	step(t, "shaped", dish, bake)
}

// promised is step with a promise in place of the callback: util.promisify(step).
func promised(t *loop.Task, verb, dish string) *loop.Promise[string] {
	return loop.FromCallback(t, func(done callback) { step(t, verb, dish, done) })
}

// chained handles errors in one place: a failure skips each Then until it meets a Catch.
func chained(t *loop.Task, dish string) *loop.Promise[string] {
	p := promised(t, "shaped", dish)
	p = loop.Then(t, p, func(t *loop.Task, dish string) (string, error) {
		return promised(t, "baked", dish).Await(t)
	})
	p = loop.Then(t, p, func(t *loop.Task, dish string) (string, error) {
		return promised(t, "sliced", dish).Await(t)
	})
	return loop.Catch(t, p, func(_ *loop.Task, err error) (string, error) {
		return "an apology, since " + err.Error(), nil
	})
}

// awaited is ordinary Go.
func awaited(t *loop.Task, dish string) (string, error) {
	dish, err := promised(t, "shaped", dish).Await(t)
	if err != nil {
		return "", err
	}
	dish, err = promised(t, "baked", dish).Await(t)
	if err != nil {
		return "", err
	}
	return promised(t, "sliced", dish).Await(t)
}

func lesson(t *loop.Task) error {
	serve("Nested callbacks", func(dish string) (string, error) {
		return loop.FromCallback(t, func(done callback) { nested(t, dish, done) }).Await(t)
	})
	serve("Named functions", func(dish string) (string, error) {
		return loop.FromCallback(t, func(done callback) { named(t, dish, done) }).Await(t)
	})
	serve("Then and Catch", func(dish string) (string, error) { return chained(t, dish).Await(t) })
	serve("Await", func(dish string) (string, error) { return awaited(t, dish) })
	return nil
}

// serve tries a style on one dish that works and one that fails.
func serve(style string, cook func(dish string) (string, error)) {
	fmt.Println("#", style)
	for _, dish := range []string{"bread", "ice"} {
		if result, err := cook(dish); err != nil {
			fmt.Println("failed:", err)
		} else {
			fmt.Println("served:", result)
		}
	}
	fmt.Println()
}

func main() {
	if err := inspector.Run(context.Background(), lesson); err != nil {
		log.Fatal(err)
	}
}
