// Order shows that code runs from top to bottom, and that even a 0 ms timer waits its turn.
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
	fmt.Println("# Synchronous code")
	name := "nobody"
	fmt.Println("1. name is", name)
	name = "Ada"
	fmt.Println("2. name is", name)

	fmt.Println("\n# The same, with a 0 ms timer")
	name = "nobody"
	fmt.Println("1. name is", name)
	loop.After(t, 0, func(*loop.Task) { // setTimeout(f, 0)
		name = "Ada"
		fmt.Println("   the timer sets the name")
	})
	fmt.Println("2. name is", name)

	// Only an await, or the end of this task, gives the timer a turn.
	if err := loop.Sleep(t, 10*time.Millisecond); err != nil {
		return err
	}
	fmt.Println("3. after an await, name is", name)
	return nil
}

func main() {
	if err := inspector.Run(context.Background(), lesson); err != nil {
		log.Fatal(err)
	}
}
