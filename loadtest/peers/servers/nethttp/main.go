// Command nethttp serves the compared routes on ADDR with net/http.
package main

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"

	"github.com/oneloop-go/oneloop/loadtest/peers/servers/work"
)

func main() {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ping", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, "pong") // fails only if the client has gone
	})
	mux.HandleFunc("GET /json", func(w http.ResponseWriter, _ *http.Request) { sendJSON(w, work.Greet()) })
	mux.HandleFunc("GET /blocking/crypto", hash)
	mux.HandleFunc("GET /nonblocking/crypto", hash)
	log.Fatal(http.ListenAndServe(os.Getenv("ADDR"), mux))
}

func hash(w http.ResponseWriter, _ *http.Request) {
	key, err := work.Hash()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	sendJSON(w, key)
}

func sendJSON(w http.ResponseWriter, v any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(v) // fails only if the client has gone
}
