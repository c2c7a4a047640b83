// Events shows an emitter, and the five places that asynchronous work comes from.
package main

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"github.com/oneloop-go/oneloop/handlers/inspector"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

type order struct {
	dish  string
	table int
}

func emitter(t *loop.Task) {
	fmt.Println("# An emitter")
	var orders loop.Emitter[order] // new EventEmitter(), for one type of event
	closeKitchen := orders.On(t, func(_ *loop.Task, o order) { fmt.Println("  kitchen: cooking", o.dish) })
	orders.Once(t, func(_ *loop.Task, o order) { fmt.Println("  manager: our first guest is at table", o.table) })

	// Emit is not asynchronous: the listeners run before it returns.
	fmt.Println("soup was heard by", orders.Emit(t, order{"soup", 4}))
	fmt.Println("pie was heard by", orders.Emit(t, order{"pie", 7}))
	closeKitchen()
	fmt.Println("tea was heard by", orders.Emit(t, order{"tea", 2}))
}

func fiveSources(t *loop.Task, url string) error {
	fmt.Println("\n# Five sources. Type a word and press Enter")
	var news loop.Emitter[string]
	count := 0 // no lock: whatever the source, the listener runs on the loop
	news.On(t, func(_ *loop.Task, text string) {
		count++
		fmt.Println("from", text)
	})

	loop.After(t, 100*time.Millisecond, func(t *loop.Task) { news.Emit(t, "a timer: ring") })
	input := workers.IO(t, func(context.Context) (string, error) {
		keyboard := bufio.NewScanner(os.Stdin)
		keyboard.Scan()
		return fmt.Sprintf("the user: %q", keyboard.Text()), keyboard.Err()
	})
	network := loop.Async(t, func(t *loop.Task) (string, error) {
		res, err := workers.Fetch(t, workers.Request{URL: url}).Await(t)
		if err != nil {
			return "", err
		}
		return "the network: " + string(res.Body), nil
	})
	disk := workers.IO(t, func(context.Context) (string, error) {
		entries, err := os.ReadDir(".")
		return fmt.Sprint("the disk: this folder has ", len(entries), " entries"), err
	})
	worker := workers.CPU(t, func(context.Context) (string, error) {
		return fmt.Sprintf("a worker: hash %.4x", sha256.Sum256(make([]byte, 10<<20))), nil
	})

	var announced []*loop.Promise[int]
	for _, source := range []*loop.Promise[string]{input, network, disk, worker} {
		announced = append(announced, loop.Then(t, source, func(t *loop.Task, text string) (int, error) {
			return news.Emit(t, text), nil
		}))
	}
	err := errors.Join(loop.Sleep(t, 100*time.Millisecond), loop.All(t, announced...).Err(t))
	fmt.Println(count, "events, one at a time")
	return err
}

func main() {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "hello")
	}))
	err := inspector.Run(context.Background(), func(t *loop.Task) error {
		emitter(t)
		return fiveSources(t, service.URL)
	})
	service.Close()
	if err != nil {
		log.Fatal(err)
	}
}
