// Callbacks shows functions that return nothing, and are told what to do next instead.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/oneloop-go/oneloop/handlers/inspector"
	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/workers"
)

// A callback takes the error first, as in Node: (err, data) => { ... }
type callback = func(err error, data []byte)

func readFile(t *loop.Task, path string, next callback) {
	loop.ToCallback(t, workers.ReadFile(t, path, 0), func(_ *loop.Task, err error, data []byte) {
		next(err, data)
	})
}

func fetch(t *loop.Task, url string, next callback) {
	request := workers.Fetch(t, workers.Request{URL: url})
	loop.ToCallback(t, request, func(_ *loop.Task, err error, res *workers.Response) {
		switch {
		case err != nil:
			next(err, nil)
		case res.Status != http.StatusOK:
			next(fmt.Errorf("status %d", res.Status), nil)
		default:
			next(nil, res.Body)
		}
	})
}

// Each part ends by starting the next one. That is continuation passing.
func lesson(t *loop.Task, url, path string) {
	missingFile(t, func() {
		fetchThenLog(t, url, func() {
			fetchThenSave(t, url, path, func() {
				fmt.Println("\n# Returning a value from a callback")
				fmt.Printf("readWrongly returned %q\n", readWrongly(t, path))
			})
		})
	})
}

func missingFile(t *loop.Task, next func()) {
	fmt.Println("# The error comes first")
	readFile(t, "missing.txt", func(err error, data []byte) {
		fmt.Printf("the callback got %d bytes and the error: %v\n", len(data), err)
		next()
	})
	fmt.Println("readFile has returned, and nothing has failed yet")
}

func fetchThenLog(t *loop.Task, url string, next func()) {
	fmt.Println("\n# Fetch, then log")
	fetch(t, url, func(err error, body []byte) {
		if err != nil {
			fmt.Println("cannot fetch:", err)
			return
		}
		fmt.Printf("the forecast is %q\n", body)
		next()
	})
}

func fetchThenSave(t *loop.Task, url, path string, next func()) {
	fmt.Println("\n# The same fetch with another callback: save")
	fetch(t, url, func(err error, body []byte) {
		if err != nil {
			fmt.Println("cannot fetch:", err)
			return
		}
		loop.ToCallback(t, workers.WriteFile(t, path, body, 0o600), func(_ *loop.Task, err error, _ loop.Void) {
			if err != nil {
				fmt.Println("cannot save:", err)
				return
			}
			fmt.Println("saved", len(body), "bytes in", filepath.Base(path))
			next()
		})
	})
}

// readWrongly has returned by the time its callback runs, so the text has nowhere to go.
func readWrongly(t *loop.Task, path string) string {
	text := ""
	readFile(t, path, func(err error, data []byte) {
		text = string(data)
		fmt.Printf("too late, the callback got %q and the error: %v\n", text, err)
	})
	return text
}

func main() {
	dir, err := os.MkdirTemp("", "oneloop-lesson")
	if err != nil {
		log.Fatal(err)
	}
	weather := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "sunny")
	}))
	err = inspector.Run(context.Background(), func(t *loop.Task) error {
		lesson(t, weather.URL, filepath.Join(dir, "forecast.txt"))
		return nil
	})
	weather.Close()
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}
