package streaming_test

import (
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
)

func TestMain(m *testing.M) {
	// fasthttp keeps one goroutine for its Date header, for the life of the process.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.updateServerDate.func1"))
}

// onLoop runs f on a new loop, and returns what the loop reported.
func onLoop(t testing.TB, f func(*loop.Task)) (failures []loop.Failure) {
	t.Helper()
	l := loop.New(loop.Options{StallThreshold: -1, OnFailure: func(f loop.Failure) { failures = append(failures, f) }})
	if err := l.Run(t.Context(), func(c *loop.Task) error { f(c); return nil }); err != nil {
		t.Errorf("the loop ended with %v", err)
	}
	return failures
}

// collect returns a source's rows, up to any failure.
func collect[T any](t testing.TB, source streaming.Source[T]) (rows []T, failure error) {
	t.Helper()
	onLoop(t, func(c *loop.Task) {
		for batch, err := range source.Batches(c) {
			rows, failure = append(rows, batch...), err
		}
	})
	return rows, failure
}

// render returns a body's bytes, up to any failure.
func render(t testing.TB, body streaming.Body) (_ string, err error) {
	t.Helper()
	var text strings.Builder
	onLoop(t, func(c *loop.Task) { err = body.Copy(c, &text).Err(c) })
	return text.String(), err
}
