package loop_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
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

// fetch stands for anything that takes a while.
func fetch(t *loop.Task, id int) (string, error) {
	return fmt.Sprint("user ", id), loop.Sleep(t, time.Millisecond)
}

func ExampleLoop_Do() {
	l := loop.New(loop.Options{})
	hits := 0 // no lock: only tasks touch it

	var wg sync.WaitGroup
	for range 100 {
		wg.Go(func() {
			_ = l.Do(context.Background(), func(*loop.Task) error {
				hits++
				return nil
			})
		})
	}
	wg.Wait()
	fmt.Println(l.Close(context.Background()), hits)
	// Output: <nil> 100
}

func ExamplePromise() {
	_ = loop.Run(context.Background(), func(t *loop.Task) error {
		id, settle := loop.NewPromise[int](t)
		user := loop.Catch(t, loop.Then(t, id, fetch), func(_ *loop.Task, err error) (string, error) {
			return "guest, because of " + err.Error(), nil
		})
		fmt.Println(user.State())
		settle(0, errors.New("no cookie"))
		fmt.Println(user.Await(t))
		return nil
	})
	// Output:
	// pending
	// guest, because of no cookie <nil>
}

func ExampleJoin() {
	_ = loop.Run(context.Background(), func(t *loop.Task) error {
		user := loop.Async(t, func(t *loop.Task) (string, error) { return fetch(t, 7) })
		orders := loop.Resolve(t, 3)
		if err := loop.Join(t, user, orders); err != nil {
			return err
		}
		fmt.Println(user.Await(t))
		fmt.Println(orders.Await(t))
		return nil
	})
	// Output:
	// user 7 <nil>
	// 3 <nil>
}

func ExampleMap() {
	_ = loop.Run(context.Background(), func(t *loop.Task) error {
		users, err := loop.Map(t, []int{1, 2, 3}, 2, fetch).Await(t)
		fmt.Printf("%q\n", users)
		return err
	})
	// Output: ["user 1" "user 2" "user 3"]
}

func ExampleWithTimeout() {
	fmt.Println(loop.Run(context.Background(), func(t *loop.Task) error {
		c, cancel := loop.WithTimeout(t, time.Millisecond)
		defer cancel()
		return loop.Sleep(c, time.Hour)
	}))
	// Output: context deadline exceeded
}

func ExampleDetach() {
	ctx, l := context.Background(), loop.New(loop.Options{})
	_ = l.Do(ctx, func(t *loop.Task) error {
		loop.Every(t, time.Hour, func(*loop.Task) { fmt.Println("cancelled when Do returns") })
		var timer *loop.Timer
		timer = loop.Every(loop.Detach(t), time.Millisecond, func(*loop.Task) {
			fmt.Println("detached")
			timer.Stop()
		})
		return nil
	})
	fmt.Println(l.Drain(ctx), l.Close(ctx))
	// Output:
	// detached
	// <nil> <nil>
}

func ExampleTimer() {
	_ = loop.Run(context.Background(), func(t *loop.Task) error {
		left := 3
		var countdown *loop.Timer
		countdown = loop.Every(t, time.Millisecond, func(*loop.Task) {
			fmt.Println(left)
			if left--; left == 0 {
				countdown.Stop()
			}
		})
		return nil
	})
	// Output:
	// 3
	// 2
	// 1
}

func ExampleFromCallback() {
	_ = loop.Run(context.Background(), func(t *loop.Task) error {
		p := loop.FromCallback(t, func(done func(error, int)) { go done(nil, 42) })
		loop.ToCallback(t, p, func(_ *loop.Task, err error, n int) { fmt.Println(err, n) })
		return nil
	})
	// Output: <nil> 42
}

func ExampleEmitter() {
	_ = loop.Run(context.Background(), func(t *loop.Task) error {
		var joined loop.Emitter[string]
		joined.On(t, func(_ *loop.Task, room string) { fmt.Println("joined", room) })
		joined.Once(t, func(*loop.Task, string) { fmt.Println("welcome") })
		joined.Emit(t, "lobby")
		joined.Emit(t, "kitchen")
		return nil
	})
	// Output:
	// joined lobby
	// welcome
	// joined kitchen
}

func ExampleLock() {
	var accounts loop.Lock[string]
	balance := 100
	withdraw := func(t *loop.Task) error {
		release, err := accounts.Acquire(t, "savings")
		if err != nil {
			return err
		}
		defer release()
		if balance < 80 {
			return errors.New("too little money")
		}
		if err := loop.Sleep(t, time.Millisecond); err != nil { // the gap
			return err
		}
		balance -= 80
		return nil
	}
	err := loop.Run(context.Background(), func(t *loop.Task) error {
		return loop.Join(t, loop.Go(t, withdraw), loop.Go(t, withdraw))
	})
	fmt.Println(balance, err)
	// Output: 20 too little money
}

func ExampleLoader() {
	names := loop.Loader[int, string]{Fetch: func(_ *loop.Task, ids []int) (map[int]string, error) {
		fmt.Println("fetching", ids)
		return map[int]string{1: "Ada", 2: "Grace"}, nil // a real one awaits a query
	}}
	err := loop.Run(context.Background(), func(t *loop.Task) error {
		for _, id := range []int{1, 2, 1, 3} {
			loop.Microtask(t, func(t *loop.Task) {
				if name, err := names.Load(t, id); err != nil {
					fmt.Println(id, err)
				} else {
					fmt.Println(id, name)
				}
			})
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// fetching [1 2 3]
	// 1 Ada
	// 2 Grace
	// 1 Ada
	// 3 loop: key not found
	// <nil>
}

func ExampleFlight() {
	var users loop.Flight[int, string]
	_ = loop.Run(context.Background(), func(t *loop.Task) error {
		for range 2 {
			loop.Go(t, func(t *loop.Task) error {
				user, err := users.Do(t, 7, func(t *loop.Task) (string, error) {
					fmt.Println("fetching")
					return fetch(t, 7)
				})
				fmt.Println(user)
				return err
			})
		}
		return nil
	})
	// Output:
	// fetching
	// user 7
	// user 7
}

func ExampleScope() {
	l := loop.New(loop.Options{})
	var request loop.Scope
	request.Open(l.Label("GET /users/{id}"), nil)
	err := request.Run(func(t *loop.Task) error {
		_, err := fetch(t, 7)
		return err
	})
	request.Cancel(nil)

	busiest := l.Stats().Labels[0]
	fmt.Println(busiest.Name, busiest.Turns, err, l.Close(context.Background()))
	// Output: GET /users/{id} 2 <nil> <nil>
}

func ExampleStall() {
	reported := make(chan struct{})
	l := loop.New(loop.Options{OnStall: func(s loop.Stall) {
		fmt.Println(s.Label, filepath.Base(s.Source.File), s.Ended)
		if !s.Ended {
			close(reported)
		}
	}})
	_ = l.Run(context.Background(), func(*loop.Task) error {
		<-reported // a channel blocks the loop; only an await frees it
		return nil
	})
	// Output:
	// main example_test.go false
	// main example_test.go true
}
