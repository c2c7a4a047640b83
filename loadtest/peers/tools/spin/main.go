// Command spin keeps every core busy, at normal priority, for a limited time.
package main

import (
	"flag"
	"runtime"
	"sync"
	"time"
)

func main() {
	duration := flag.Duration("duration", time.Second, "how long to spin")
	flag.Parse()
	start := time.Now()
	var all sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		all.Go(func() {
			for time.Since(start) < *duration { // spin
			}
		})
	}
	all.Wait()
}
