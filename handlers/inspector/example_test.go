package inspector_test

import (
	"context"
	"fmt"

	"github.com/oneloop-go/oneloop/handlers/inspector"
	"github.com/oneloop-go/oneloop/loop"
)

// With ONELOOP_REPLAY=order.html in its environment, this program also writes a replay of itself.
func ExampleRun() {
	err := inspector.Run(context.Background(), func(t *loop.Task) error {
		loop.After(t, 0, func(*loop.Task) { fmt.Println("timer") })
		loop.Microtask(t, func(*loop.Task) { fmt.Println("microtask") })
		fmt.Println("main")
		return nil
	})
	fmt.Println(err)
	// Output:
	// main
	// microtask
	// timer
	// <nil>
}
