// Command fasthttp serves the compared routes on ADDR with bare fasthttp.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/valyala/fasthttp"

	"github.com/oneloop-go/oneloop/loadtest/peers/servers/work"
)

func main() {
	log.Fatal(fasthttp.ListenAndServe(os.Getenv("ADDR"), route))
}

func route(c *fasthttp.RequestCtx) {
	switch string(c.Path()) {
	case "/ping":
		c.SetBodyString("pong")
	case "/json":
		sendJSON(c, work.Greet())
	case "/blocking/crypto", "/nonblocking/crypto":
		key, err := work.Hash()
		if err != nil {
			c.Error(err.Error(), fasthttp.StatusInternalServerError)
			return
		}
		sendJSON(c, key)
	case "/generated":
		generated(c)
	case "/nonblocking/rows":
		export(c)
	default:
		c.NotFound()
	}
}

func sendJSON(c *fasthttp.RequestCtx, v any) {
	c.SetContentType("application/json")
	if err := json.NewEncoder(c).Encode(v); err != nil {
		c.Error(err.Error(), fasthttp.StatusInternalServerError)
	}
}
