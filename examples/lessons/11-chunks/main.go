// Chunks cuts long work into pieces, so that other tasks get a turn in between.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"

	"github.com/oneloop-go/oneloop/handlers/inspector"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
)

func sumMembers(t *loop.Task, object map[string]int, size int) error {
	fmt.Println("#", len(object), "members,", size, "at a time")
	done, sum := 0, 0
	for names := range slices.Chunk(slices.Sorted(maps.Keys(object)), size) {
		if err := visit(t, &done); err != nil {
			return err
		}
		for _, name := range names {
			sum += object[name]
			done++
		}
		if err := loop.Yield(t); err != nil { // await setImmediate(), await asyncio.sleep(0)
			return err
		}
	}
	fmt.Print("the sum is ", sum, "\n\n")
	return nil
}

func analyseRows(t *loop.Task) error {
	fmt.Println("# A million rows, in batches")
	scores := streaming.Seq(func(yield func(int) bool) { // a generator, which runs off the loop
		for i := 0; i < 1_000_000 && yield(i%101); i++ {
		}
	})
	done, sum, largest := 0, 0, 0
	for batch, err := range scores.Batches(t) { // for await (const batch of scores)
		if err != nil {
			return err
		}
		for _, score := range batch {
			if done%250_000 == 0 {
				if err := visit(t, &done); err != nil {
					return err
				}
			}
			sum += score
			done++
		}
		largest = max(largest, len(batch))
	}
	fmt.Printf("the mean of %d scores is %.2f, from batches of at most %d\n", done, float64(sum)/float64(done), largest)
	return nil
}

// visit queues another task, which says how much of the work it had to wait for.
func visit(t *loop.Task, done *int) error {
	came := *done
	return loop.Post(t, func(*loop.Task) {
		fmt.Println("a visitor who came at", came, "is served at", *done)
	})
}

func lesson(t *loop.Task) error {
	var members []string
	for i := 1; i <= 1000; i++ {
		members = append(members, fmt.Sprintf(`"item%d":%d`, i, i))
	}
	text := "{" + strings.Join(members, ",") + "}"

	// A parser cannot yield halfway, so a worker does that part.
	object, err := workers.DecodeJSON[map[string]int](t, []byte(text)).Await(t)
	if err != nil {
		return err
	}
	return errors.Join(sumMembers(t, object, 1000), sumMembers(t, object, 100), analyseRows(t))
}

func main() {
	if err := inspector.Run(context.Background(), lesson); err != nil {
		log.Fatal(err)
	}
}
