// Blocking waits for 3 s twice: with a busy-wait, which holds up everything, and with a timer.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/oneloop-go/oneloop/handlers/inspector"
	"github.com/oneloop-go/oneloop/loop"
)

var wait = flag.Duration("wait", 3*time.Second, "how long each wait lasts")

func lesson(t *loop.Task) error {
	fmt.Println("# A busy-wait")
	start := expectVisitors(t)
	//oneloop:allow the lesson blocks on purpose
	for time.Since(start) < *wait { // while (Date.now() < end) {}
	}
	say(start, "the wait is over")

	if err := loop.Sleep(t, 0); err != nil { // let the visitors in
		return err
	}

	fmt.Println("\n# A timer")
	start = expectVisitors(t)
	if err := loop.Sleep(t, *wait); err != nil { // await asyncio.sleep(3)
		return err
	}
	say(start, "the wait is over")
	return nil
}

// expectVisitors sets three timers that fall due during the wait, and returns the time.
func expectVisitors(t *loop.Task) time.Time {
	start := time.Now()
	for _, due := range []time.Duration{*wait / 4, *wait / 2, *wait * 3 / 4} {
		loop.After(t, due, func(*loop.Task) {
			say(start, fmt.Sprintf("serving the visitor who came at %d ms", due.Milliseconds()))
		})
	}
	return start
}

func say(start time.Time, text string) {
	fmt.Printf("%5d ms  %s\n", time.Since(start).Milliseconds(), text)
}

func main() {
	flag.Parse()
	if err := inspector.Run(context.Background(), lesson); err != nil {
		log.Fatal(err)
	}
}
