// Flows waits for three downloads in four ways, and then tries the same trick on computing.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/big"
	"time"

	"github.com/oneloop-go/oneloop/handlers/inspector"
	"github.com/oneloop-go/oneloop/loop"
)

var (
	files  = []string{"film", "song", "book"}
	delays = map[string]time.Duration{
		"film": 500 * time.Millisecond,
		"song": 100 * time.Millisecond,
		"book": 200 * time.Millisecond,
	}
)

// download only waits, as a real one mostly does.
func download(t *loop.Task, file string) (string, error) {
	say("start", file)
	err := loop.Sleep(t, delays[file])
	say("  end", file)
	return file, err
}

// compute never waits.
func compute(_ *loop.Task, file string) (string, error) {
	say("start", file)
	digits := len(new(big.Int).MulRange(1, 100_000).String())
	say("  end", file, "with", digits, "digits")
	return file, nil
}

type work = func(*loop.Task, string) (string, error)

// startAll is files.map(async file => do(file)).
func startAll(t *loop.Task, do work) (promises []*loop.Promise[string]) {
	for _, file := range files {
		promises = append(promises, loop.Async(t, func(t *loop.Task) (string, error) { return do(t, file) }))
	}
	return promises
}

func series(t *loop.Task, title string, do work) error {
	begin(title)
	for _, file := range files {
		if _, err := do(t, file); err != nil {
			return err
		}
	}
	return nil
}

func parallel(t *loop.Task, title string, do work) error {
	begin(title)
	results, err := loop.All(t, startAll(t, do)...).Await(t) // Promise.all, asyncio.gather
	say("results:", results)
	return err
}

func limited(t *loop.Task) error {
	begin("Parallel, two at a time")
	results, err := loop.Map(t, files, 2, download).Await(t)
	say("results:", results)
	return err
}

func first(t *loop.Task) error {
	begin("First to finish")
	downloads := startAll(t, download)
	winner, err := loop.Race(t, downloads...).Await(t) // Promise.race
	say("winner:", winner)
	return errors.Join(err, loop.All(t, downloads...).Err(t)) // the losers run on
}

func lesson(t *loop.Task) error {
	return errors.Join(
		series(t, "Series", download),
		parallel(t, "Parallel", download),
		limited(t),
		first(t),
		series(t, "Computing in series", compute),
		parallel(t, `Computing in "parallel": the same work, in the same order`, compute),
	)
}

var start time.Time

func begin(title string) {
	fmt.Println("\n#", title)
	start = time.Now()
}

func say(words ...any) {
	fmt.Printf("%5d ms  %s", time.Since(start).Milliseconds(), fmt.Sprintln(words...))
}

func main() {
	if err := inspector.Run(context.Background(), lesson); err != nil {
		log.Fatal(err)
	}
}
