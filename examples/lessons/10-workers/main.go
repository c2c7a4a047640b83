// Workers shows the threads behind a "single-threaded" program, and how the loop uses them.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"runtime/pprof"
	"time"

	"github.com/oneloop-go/oneloop/handlers/inspector"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

func hashAndCompress(t *loop.Task) error {
	fmt.Println("# Hashing and compression on the pool")
	text := bytes.Repeat([]byte("again and "), 1_000_000)
	hashing := workers.HashPassword(t, "correct horse")
	zipping := workers.Gzip(t, text)
	fmt.Println("the loop is free: the hash is", hashing.State(), "and the gzip is", zipping.State())

	hash, hashErr := hashing.Await(t)
	zipped, zipErr := zipping.Await(t)
	fmt.Printf("the hash starts with %.14s\n", hash)
	fmt.Println(len(text), "bytes became", len(zipped))
	fmt.Println("one task runs at a time, in a process of", pprof.Lookup("threadcreate").Count(), "threads")
	return errors.Join(hashErr, zipErr)
}

func queueing(t *loop.Task) error {
	fmt.Println("\n# Five jobs of 200 ms, two workers")
	pool := workers.NewPool(loop.Of(t), "pair", workers.Options{Workers: 2}) // UV_THREADPOOL_SIZE=2
	start := time.Now()
	var jobs []*loop.Promise[time.Duration]
	for range 5 {
		jobs = append(jobs, workers.Run(t, pool, func(context.Context) (time.Duration, error) {
			waited := time.Since(start)
			time.Sleep(200 * time.Millisecond) // blocks this worker, not the loop
			return waited, nil
		}))
	}
	loop.After(t, 100*time.Millisecond, func(*loop.Task) {
		stats := pool.Stats()
		fmt.Println(stats.Running, "running,", stats.Queued, "queued")
	})

	waits, err := loop.All(t, jobs...).Await(t)
	for i, waited := range waits {
		fmt.Println("job", i+1, "waited", waited.Milliseconds(), "ms for a worker")
	}
	return err
}

func progress(t *loop.Task) error {
	fmt.Println("\n# Messages from a job")
	send := workers.Progress(t, func(_ *loop.Task, percent int) { // worker.on("message", f)
		fmt.Printf("the loop hears: %d%%\n", percent)
	})
	return workers.DoIO(t, func(context.Context) error {
		for percent := 25; percent <= 100; percent += 25 {
			time.Sleep(100 * time.Millisecond)
			send(percent) // parentPort.postMessage(percent)
		}
		return nil
	}).Err(t)
}

func leaveWorkPending(t *loop.Task) {
	fmt.Println("\n# Pending work keeps the program alive")
	job := workers.DoIO(t, func(context.Context) error {
		time.Sleep(500 * time.Millisecond)
		return nil
	})
	loop.ToCallback(t, job, func(*loop.Task, error, loop.Void) { fmt.Println("the last job ends") })
}

func lesson(t *loop.Task) error {
	err := errors.Join(hashAndCompress(t), queueing(t), progress(t))
	leaveWorkPending(t)
	fmt.Println("the main task ends")
	return err
}

func main() {
	if err := inspector.Run(context.Background(), lesson); err != nil {
		log.Fatal(err)
	}
	fmt.Println("nothing is pending, so the program ends")
}
