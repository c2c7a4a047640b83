// Run to completion shows that nothing interrupts a task, and who goes next when it ends.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/oneloop-go/oneloop/handlers/inspector"
	"github.com/oneloop-go/oneloop/loop"
)

func lesson(t *loop.Task) error {
	fmt.Println("# Two timers that are due together")
	for _, name := range []string{"A", "B"} {
		loop.After(t, 10*time.Millisecond, func(*loop.Task) {
			for step := 1; step <= 3; step++ {
				fmt.Println("timer", name, "step", step)
			}
		})
	}
	if err := loop.Sleep(t, 20*time.Millisecond); err != nil {
		return err
	}

	fmt.Println("\n# Three tasks are queued, then a microtask")
	for n := 1; n <= 3; n++ {
		err := loop.Post(t, func(t *loop.Task) { // setImmediate(f)
			fmt.Println("task", n)
			loop.Microtask(t, func(*loop.Task) { fmt.Println("  microtask of task", n) })
		})
		if err != nil {
			return err
		}
	}
	loop.Microtask(t, func(*loop.Task) { // queueMicrotask(f)
		fmt.Println("  microtask of main, queued last")
	})
	fmt.Println("main ends")
	return nil
}

func main() {
	if err := inspector.Run(context.Background(), lesson); err != nil {
		log.Fatal(err)
	}
}
