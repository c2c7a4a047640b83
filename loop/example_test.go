package loop_test

import (
	"context"
	"fmt"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

func Example() {
	err := loop.Run(context.Background(), func(t *loop.Task) error {
		loop.After(t, 0, func(*loop.Task) { fmt.Println("timer") })
		loop.Microtask(t, func(*loop.Task) { fmt.Println("microtask") })
		answer := loop.Async(t, func(t *loop.Task) (int, error) {
			fmt.Println("async")
			return 42, loop.Sleep(t, 5*time.Millisecond)
		})
		fmt.Println(answer)
		err := answer.Err(t)
		fmt.Println(answer)
		return err
	})
	fmt.Println(err)
	// Output:
	// async
	// pending
	// microtask
	// timer
	// fulfilled: 42
	// <nil>
}
