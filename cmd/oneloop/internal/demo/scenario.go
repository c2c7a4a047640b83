package demo

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A scenario is one kind of heavy request, which the server answers in two modes.
type scenario struct {
	name                  string
	about                 string
	method, path          string // path follows /blocking or /nonblocking
	body                  func() []byte
	maxClients            int
	blocking, nonblocking string // what each mode does, in a few words

	// prime is set where the response itself is the heavy part. It is a cheap path that has the
	// server make what path needs. Each mode then gets its own server, and its peak memory is measured.
	prime string
}

var scenarios = []scenario{
	{
		name: "wait", about: "pause for a quarter of a second",
		method: http.MethodGet, path: "/wait?ms=250", maxClients: 4,
		blocking: "spins on the loop", nonblocking: "awaits a timer",
	},
	{
		name: "disk", about: "count the lines of a big file",
		method: http.MethodGet, path: "/disk", maxClients: 64,
		blocking: "reads on the loop", nonblocking: "awaits a worker",
	},
	{
		name: "crypto", about: "hash a password with PBKDF2",
		method: http.MethodGet, path: "/crypto", maxClients: 32,
		blocking: "hashes on the loop", nonblocking: "awaits a CPU worker",
	},
	{
		name: "json", about: "parse an 8 MB JSON body",
		method: http.MethodPost, path: "/json", body: func() []byte { return users(8_000_000) }, maxClients: 16,
		blocking: "parses on the loop", nonblocking: "awaits a CPU worker",
	},
	{
		name: "upstream", about: "call a slow HTTP service",
		method: http.MethodGet, path: "/upstream?ms=250", maxClients: 4,
		blocking: "calls it on the loop", nonblocking: "awaits an I/O worker",
	},
	{
		name: "rows", about: "send a million SQLite rows as JSON",
		method: http.MethodGet, path: "/rows?n=1000000", prime: "/rows?n=1", maxClients: 1,
		blocking: "buffers them on the loop", nonblocking: "streams them",
	},
	{
		name: "mixed", about: "Argon2, PBKDF2 and a SQLite export together",
		method: http.MethodGet, path: "/mixed?n=50000", maxClients: 8,
		blocking: "does it all on the loop", nonblocking: "shares the CPU budget",
	},
}

// Names lists the scenarios in the order in which they run by default.
func Names() []string {
	names := make([]string, len(scenarios))
	for i, s := range scenarios {
		names[i] = s.name
	}
	return names
}

// CheckNames returns an error for the first name that is no scenario's.
func CheckNames(names []string) error {
	_, err := choose(names)
	return err
}

// choose returns each named scenario once, or all of them for no names.
func choose(names []string) ([]scenario, error) {
	if len(names) == 0 {
		return scenarios, nil
	}
	var chosen []scenario
	seen := map[int]bool{}
	for _, name := range names {
		i := slices.Index(Names(), strings.ToLower(name))
		if i < 0 {
			return nil, fmt.Errorf("no scenario is called %q; choose from %s", name, strings.Join(Names(), ", "))
		}
		if !seen[i] {
			chosen = append(chosen, scenarios[i])
		}
		seen[i] = true
	}
	return chosen, nil
}

const queuedWork = 700 * time.Millisecond

// clients returns how many heavy clients it takes to keep queuedWork waiting,
// when one request takes cost. A fast machine gets more, so it freezes as plainly
// as a slow one, and a slow one gets fewer, so the demo still ends on time.
func (s scenario) clients(cost time.Duration) int {
	return min(max(int(queuedWork/max(cost, 1))+1, 2), s.maxClients)
}

// users returns a JSON array of about size bytes.
func users(size int) []byte {
	body := append(make([]byte, 0, size+256), '[')
	for i := 0; len(body) < size; i++ {
		body = fmt.Appendf(body, `{"id":%d,"name":"user %[1]d","email":"user%[1]d@example.com","score":%g,"active":%t},`,
			i, float64(i%1000)/8, i%2 == 0)
	}
	body[len(body)-1] = ']'
	return body
}
