package workers_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

func ExampleCPU() {
	err := loop.Run(context.Background(), func(t *loop.Task) error {
		job := workers.CPU(t, func(context.Context) ([32]byte, error) {
			return sha256.Sum256([]byte("abc")), nil
		})
		fmt.Println("the loop goes on")
		sum, err := job.Await(t)
		fmt.Printf("%x\n", sum[:8])
		return err
	})
	fmt.Println(err)
	// Output:
	// the loop goes on
	// ba7816bf8f01cfea
	// <nil>
}

func ExampleNewPool() {
	err := loop.Run(context.Background(), func(t *loop.Task) error {
		reports := workers.NewPool(loop.Of(t), "reports", workers.Options{Workers: 1, Backlog: 1})
		finish := make(chan struct{})
		report := func(context.Context) error { <-finish; return nil }

		running, waiting := workers.Do(t, reports, report), workers.Do(t, reports, report)
		err := workers.Do(t, reports, report).Err(t)
		fmt.Println("refused:", errors.Is(err, workers.ErrOverloaded))

		close(finish)
		err = loop.Join(t, running, waiting)
		fmt.Println("finished:", reports.Stats().Finished)
		return err
	})
	fmt.Println(err)
	// Output:
	// refused: true
	// finished: 2
	// <nil>
}

func ExampleProgress() {
	err := loop.Run(context.Background(), func(t *loop.Task) error {
		send := workers.Progress(t, func(_ *loop.Task, percent int) { fmt.Println(percent, "%") })
		return workers.DoCPU(t, func(context.Context) error {
			send(50)
			send(100)
			return nil
		}).Err(t)
	})
	fmt.Println(err)
	// Output:
	// 50 %
	// 100 %
	// <nil>
}

func ExampleWriteFile() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "greeting.txt")

	err = loop.Run(context.Background(), func(t *loop.Task) error {
		if err := workers.WriteFile(t, path, []byte("hello"), 0o644).Err(t); err != nil {
			return err
		}
		text, err := workers.ReadFile(t, path, 1<<10).Await(t)
		fmt.Println(string(text))
		return err
	})
	fmt.Println(err)
	// Output:
	// hello
	// <nil>
}

func ExampleHashPassword() {
	err := loop.Run(context.Background(), func(t *loop.Task) error {
		hash, err := workers.HashPassword(t, "correct horse").Await(t)
		if err != nil {
			return err
		}
		matches, err := loop.All(t,
			workers.VerifyPassword(t, "correct horse", hash),
			workers.VerifyPassword(t, "wrong horse", hash),
		).Await(t)
		fmt.Println(matches)
		return err
	})
	fmt.Println(err)
	// Output:
	// [true false]
	// <nil>
}

func ExampleDecodeJSON() {
	type item struct{ Count int }
	err := loop.Run(context.Background(), func(t *loop.Task) error {
		return workers.DecodeJSON[[]item](t, []byte(`[{"count": 1}, {"count": "two"}]`)).Err(t)
	})
	fmt.Println(err)
	// Output:
	// invalid JSON at line 1, column 26 ("/1/count"): expected an integer, got a string
}

func ExampleFetch() {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "sunny") }))
	defer upstream.Close()

	err := loop.Run(context.Background(), func(t *loop.Task) error {
		res, err := workers.Fetch(t, workers.Request{URL: upstream.URL + "/weather"}).Await(t)
		if err != nil {
			return err
		}
		fmt.Println(res.Status, string(res.Body))
		return nil
	})
	fmt.Println(err)
	// Output:
	// 200 sunny
	// <nil>
}
