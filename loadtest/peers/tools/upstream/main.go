// Command upstream is the service that the servers call, on ADDR. /slow answers after 200 ms,
// /hung never does, and /waiting says how many calls /hung has had.
package main

import (
	"log"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

func main() {
	var waiting atomic.Int64
	log.Fatal(fasthttp.ListenAndServe(os.Getenv("ADDR"), func(c *fasthttp.RequestCtx) {
		switch string(c.Path()) {
		case "/slow":
			time.Sleep(200 * time.Millisecond)
			c.SetBodyString("done")
		case "/hung":
			waiting.Add(1)
			select {}
		case "/waiting":
			c.SetBodyString(strconv.FormatInt(waiting.Load(), 10))
		default:
			c.NotFound()
		}
	}))
}
