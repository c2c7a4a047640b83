package demo

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/oneloop-go/oneloop/internal/display"
	"github.com/oneloop-go/oneloop/loadtest"
)

// FormatVersion is the "version" member of a Report's JSON. It changes when a
// member is removed or changes its meaning, not when one is added.
const FormatVersion = 1

// A Report holds everything that one run of the demo measured.
type Report struct {
	Version   int          `json:"version"`
	OK        bool         `json:"ok"`       // Every scenario ran to its end, and no request failed.
	Problems  []string     `json:"problems"` // Why not.
	Start     time.Time    `json:"start"`
	Machine   Machine      `json:"machine"`
	Scenarios []Comparison `json:"scenarios"` // Those that ran to their end.
}

// Machine describes where both the server and the load ran.
type Machine struct {
	OS    string `json:"os"`
	Arch  string `json:"arch"`
	Cores int    `json:"cores"`
	Go    string `json:"go"`
}

// A Comparison is one scenario under the same load in both modes.
type Comparison struct {
	Name             string  `json:"name"`
	Clients          int     `json:"clients"`
	Answer           string  `json:"answer"` // What both modes gave before the load, or its size and digest.
	StallThresholdMS float64 `json:"stall_threshold_ms"`
	Blocking         Trial   `json:"blocking"`
	Nonblocking      Trial   `json:"nonblocking"`
}

// A Trial is one mode of one scenario.
type Trial struct {
	Before *loadtest.Result `json:"ping_before"`
	Ping   *loadtest.Result `json:"ping"` // From the first heavy request until the last has ended.
	After  *loadtest.Result `json:"ping_after"`
	Heavy  *loadtest.Result `json:"heavy"`
	Stalls []Stall          `json:"stalls"`

	// PeakMemory is the most resident bytes of a server that ran only this trial. It is zero
	// where the modes share a server.
	PeakMemory int64 `json:"peak_memory_bytes,omitempty"`
}

func (t Trial) pings() []*loadtest.Result { return []*loadtest.Result{t.Before, t.Ping, t.After} }

// problems describes every request that failed.
func (c Comparison) problems() []string {
	return slices.Concat(c.Blocking.problems(c.Name+", blocking"), c.Nonblocking.problems(c.Name+", non-blocking"))
}

func (t Trial) problems(label string) []string {
	var problems []string
	describe := func(what string, res *loadtest.Result) {
		if res.Sent == 0 {
			problems = append(problems, fmt.Sprintf("%s: no %s were sent", label, what))
		}
		for _, cause := range slices.Sorted(maps.Keys(res.Errors)) {
			f := res.Errors[cause]
			problems = append(problems,
				fmt.Sprintf("%s: %d of %d %s failed: %s", label, f.Count, res.Sent, what, display.Printable(f.Example)))
		}
	}
	describe("pings before the load", t.Before)
	describe("pings", t.Ping)
	describe("pings after the load", t.After)
	describe("heavy requests", t.Heavy)
	return problems
}
