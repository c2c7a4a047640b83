// Files reads a large and a small file, on the loop and off it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/oneloop-go/oneloop/handlers/inspector"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

// readOnLoop is fs.readFileSync: nothing else runs until it returns.
func readOnLoop(path string, report func(string)) error {
	summary, err := wordCount(path)
	if err == nil {
		report(summary)
	}
	return err
}

// readOnWorker is fs.promises.readFile: it returns at once, and a worker reads.
func readOnWorker(t *loop.Task, path string, report func(string)) *loop.Promise[loop.Void] {
	return loop.Go(t, func(t *loop.Task) error {
		summary, err := workers.IO(t, func(context.Context) (string, error) {
			return wordCount(path)
		}).Await(t)
		if err == nil {
			report(summary)
		}
		return err
	})
}

func lesson(t *loop.Task, large, small string) error {
	show := func(summary string) { fmt.Println(summary) }

	fmt.Println("# Large, then small, on the loop")
	//oneloop:allow the lesson blocks on purpose
	if err := errors.Join(readOnLoop(large, show), readOnLoop(small, show)); err != nil {
		return err
	}

	fmt.Println("\n# Large, then small, on workers")
	if err := loop.Join(t, readOnWorker(t, large, show), readOnWorker(t, small, show)); err != nil {
		return err
	}

	for _, how := range []string{"blocking", "not awaited", "awaited"} {
		fmt.Println("\n# Five steps,", how)
		if err := fiveSteps(t, large, how); err != nil {
			return err
		}
	}
	return nil
}

func fiveSteps(t *loop.Task, path, how string) (err error) {
	start := time.Now()
	say := func(text string) { fmt.Printf("%5d ms  %s\n", time.Since(start).Milliseconds(), text) }
	step3 := func(summary string) { say("step 3, " + summary) }
	if err := loop.Post(t, func(*loop.Task) { say("(another task gets a turn)") }); err != nil {
		return err
	}

	say("step 1")
	say("step 2")
	switch how {
	case "blocking":
		err = readOnLoop(path, step3) //oneloop:allow the lesson blocks on purpose
	case "not awaited":
		reading := readOnWorker(t, path, step3)
		defer func() { err = reading.Err(t) }() // after step 5
	case "awaited":
		err = readOnWorker(t, path, step3).Err(t) // Err is Await without a value
	}
	say("step 4")
	say("step 5")
	return errors.Join(err, loop.Yield(t))
}

func main() {
	dir, err := os.MkdirTemp("", "oneloop-lesson")
	if err != nil {
		log.Fatal(err)
	}
	large, small, err := writeFiles(dir)
	if err == nil {
		err = inspector.Run(context.Background(), func(t *loop.Task) error { return lesson(t, large, small) })
	}
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}
