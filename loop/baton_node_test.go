package loop_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/oneloop-go/oneloop/loop"
)

var (
	seed     = flag.Uint64("seed", 1, "the first seed of the random tests")
	programs = flag.Int("programs", 1000, "how many random programs to compare with Node.js")
)

// tracesInNode runs the programs side by side in one process. They share only its two
// queues, which are first in, first out, so none can change another's order.
func tracesInNode(t *testing.T, all []statement) (traces [][]string) {
	var script, stderr strings.Builder
	script.WriteString(`const traces = [];
process.on("unhandledRejection", () => {});
process.once("beforeExit", () => console.log(JSON.stringify(traces)));
`)
	for i, p := range all {
		fmt.Fprintf(&script, "setImmediate(trace => {\n%s%s\n}, traces[%d] = []);\n", prelude, p.js, i)
	}
	node := exec.CommandContext(t.Context(), "node", "-")
	node.Stdin, node.Stderr = strings.NewReader(script.String()), &stderr
	out, err := node.Output()
	if err == nil {
		err = json.Unmarshal(out, &traces)
	}
	if err != nil || len(traces) != len(all) {
		t.Fatalf("node gave %d traces for %d programs: %v\n%s", len(traces), len(all), err, &stderr)
	}
	return traces
}

func traceInGo(t *testing.T, p statement) []string {
	var m machine
	synctest.Test(t, func(t *testing.T) {
		l := loop.New(loop.Options{OnFailure: func(f loop.Failure) {
			if strings.HasPrefix(f.Err.Error(), "panic") {
				t.Error(f.Err)
			}
		}})
		equal(t, "error", l.Run(context.Background(), func(c *loop.Task) error { return p.run(&m, c) }), nil)
	})
	return m.trace
}

func TestSameOrderAsNode(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("node is not on PATH")
	}
	all := make([]statement, *programs)
	for i := range all {
		all[i] = program(*seed + uint64(i))
	}
	steps := 0
	for i, want := range tracesInNode(t, all) {
		if got := traceInGo(t, all[i]); !slices.Equal(got, want) {
			t.Fatalf("the traces differ; repeat with -seed=%d -programs=1\n\nconst trace = [];\n%s%s\n\nnode: %q\nloop: %q",
				*seed+uint64(i), prelude, all[i].js, want, got)
		}
		steps += len(want)
	}
	t.Logf("%d programs, %d logged steps", len(all), steps)
}
