// Promises shows a promise's three states, what Await pauses, and what Async does not do.
package main

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/oneloop-go/oneloop/handlers/inspector"
	"github.com/oneloop-go/oneloop/loop"
)

func states(t *loop.Task) error {
	fmt.Println("# Three states")
	kept, settle := loop.NewPromise[string](t) // Promise.withResolvers()
	fmt.Println("a new promise is", kept.State())
	settle("a pony", nil)
	fmt.Println("given a value, it is", kept.State())
	settle("", errors.New("no pony"))
	fmt.Println("given an error after that, it is still", kept.State())

	broken, settle := loop.NewPromise[string](t)
	settle("", errors.New("no pony"))
	fmt.Println("another, given an error, is", broken.State(), "with:", broken.Err(t))
	return nil
}

func neverAwaits(t *loop.Task) error {
	fmt.Println("\n# An async function that never awaits")
	answer := loop.Async(t, func(*loop.Task) (int, error) { // (async () => 42)()
		fmt.Println("it runs at once")
		return 42, nil
	})
	fmt.Println("and its promise is already", answer.State())
	return nil
}

func awaitPausesOneTask(t *loop.Task) error {
	fmt.Println("\n# Await pauses one task, not the loop")
	loop.After(t, 50*time.Millisecond, func(*loop.Task) { fmt.Println("timer: I run meanwhile") })
	tea := loop.Go(t, func(t *loop.Task) error { // Go is Async without a value
		fmt.Println("tea:   I await the kettle")
		err := loop.Sleep(t, 100*time.Millisecond)
		fmt.Println("tea:   ready")
		return err
	})
	fmt.Println("main:  I go on while the tea is", tea.State())
	return tea.Err(t)
}

func asyncUnblocksNothing(t *loop.Task) error {
	fmt.Println("\n# CPU work inside Async")
	loop.After(t, 0, func(*loop.Task) { fmt.Println("timer: I was due at once, and come last") })
	start := time.Now()
	key := loop.Async(t, func(*loop.Task) ([]byte, error) {
		fmt.Println("async: hashing")
		//oneloop:allow the lesson blocks on purpose
		return pbkdf2.Key(sha256.New, "password", []byte("salt"), 600_000, 32)
	})
	fmt.Printf("main:  Async took %d ms to return, already %v\n", time.Since(start).Milliseconds(), key.State())
	return key.Err(t)
}

func lesson(t *loop.Task) error {
	return errors.Join(states(t), neverAwaits(t), awaitPausesOneTask(t), asyncUnblocksNothing(t))
}

func main() {
	if err := inspector.Run(context.Background(), lesson); err != nil {
		log.Fatal(err)
	}
}
