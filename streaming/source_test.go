package streaming_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/loop"
	"github.com/oneloop-go/oneloop/streaming"
	"github.com/oneloop-go/oneloop/workers"
)

// upTo counts from 0 to n-1, or for ever if n is negative.
func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i != n && yield(i); i++ {
		}
	}
}

// thenFailing gives n rows, and then the result of end.
func thenFailing(n int, end func(context.Context) error) streaming.Source[int] {
	return streaming.Generate(func(ctx context.Context, put func(int) error) error {
		for i := range n {
			if err := put(i); err != nil {
				return err
			}
		}
		return end(ctx)
	})
}

func TestMapAndFilterKeepTheOrder(t *testing.T) {
	for name, source := range map[string]streaming.Source[int]{"Seq": streaming.Seq(upTo(5000)), "State": streaming.State(upTo(5000))} {
		odd := source.Filter(func(i int) bool { return i%2 == 1 })
		got, err := collect(t, streaming.Map(odd, func(i int) (int, error) { return i / 2, nil }))
		if err != nil || !slices.Equal(got, slices.Collect(upTo(2500))) {
			t.Errorf("%s: got %d rows, %v", name, len(got), err)
		}
	}
}

func TestAFailureComesAfterTheRowsBeforeIt(t *testing.T) {
	broken := errors.New("broken")
	isPanic := func(err error) bool { _, ok := errors.AsType[*loop.PanicError](err); return ok }
	is := func(want error) func(error) bool { return func(err error) bool { return errors.Is(err, want) } }
	failAt1500 := func(i int) (int, error) {
		if i == 1500 {
			return 0, broken
		}
		return i, nil
	}
	exitAt1500 := func(i int) (int, error) {
		if i == 1500 {
			runtime.Goexit()
		}
		return i, nil
	}
	careless := streaming.Generate(func(_ context.Context, put func(int) error) error {
		for i := range 2000 {
			_ = put(i)
		}
		return nil
	})
	for name, tc := range map[string]struct {
		source streaming.Source[int]
		want   func(error) bool
	}{
		"error":         {thenFailing(1500, func(context.Context) error { return broken }), is(broken)},
		"EOF":           {thenFailing(1500, func(context.Context) error { return io.EOF }), is(io.EOF)},
		"panic":         {thenFailing(1500, func(context.Context) error { panic("no") }), isPanic},
		"Goexit":        {thenFailing(1500, func(context.Context) error { runtime.Goexit(); return nil }), isPanic},
		"in Map":        {streaming.Map(streaming.State(upTo(-1)), failAt1500), is(broken)},
		"Goexit in Map": {streaming.Map(streaming.State(upTo(-1)), exitAt1500), isPanic},
		"dropped error": {streaming.Map(careless, failAt1500), is(broken)},
	} {
		if rows, err := collect(t, tc.source); len(rows) != 1500 || !tc.want(err) {
			t.Errorf("%s: got %d rows and %v", name, len(rows), err)
		}
	}
}

func TestOtherTasksRunBetweenBatches(t *testing.T) {
	onLoop(t, func(c *loop.Task) {
		batches, others := 0, 0
		for batch, err := range streaming.Seq(upTo(50_000)).Batches(c) {
			if err != nil || len(batch) > 1000 || others != batches {
				t.Errorf("batch %d has %d rows and %v, after %d other tasks", batches, len(batch), err, others)
			}
			batches++
			_ = loop.Post(c, func(*loop.Task) { others++ })
		}
	})
}

func TestASourceStaysTwoBatchesAheadAndStopsWithItsReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var made, closed atomic.Int64
		source := streaming.Seq(func(yield func(int) bool) {
			defer closed.Add(1)
			for yield(int(made.Add(1))) {
			}
		})
		onLoop(t, func(c *loop.Task) {
			for range source.Batches(c) {
				_ = loop.Sleep(c, time.Hour)
				break
			}
			_ = loop.Sleep(c, time.Second)
			if made.Load() != 2000 || closed.Load() != 1 {
				t.Errorf("the source made %d rows and closed %d times", made.Load(), closed.Load())
			}
		})
	})
}

func TestASourceThatStopsWhenCancelledIsNotComplete(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		onLoop(t, func(task *loop.Task) {
			c, cancel := loop.WithTimeout(task, time.Minute)
			defer cancel()
			var last error
			for _, last = range thenFailing(3, func(ctx context.Context) error { <-ctx.Done(); return nil }).Batches(c) {
			}
			if !errors.Is(last, context.DeadlineExceeded) {
				t.Errorf("it ended with %v", last)
			}
		})
	})
}

func TestSlowRowsArrivePromptly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := streaming.Seq(func(yield func(time.Time) bool) {
			for i := 0; i < 3 && yield(time.Now()); i++ {
				time.Sleep(time.Minute)
			}
		})
		onLoop(t, func(c *loop.Task) {
			for batch := range slow.Batches(c) {
				if late := time.Since(batch[0]); len(batch) != 1 || late > 10*time.Millisecond {
					t.Errorf("%d rows came, %v late", len(batch), late)
				}
			}
		})
	})
}

func TestBlockedSourcesHoldUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		onLoop(t, func(task *loop.Task) {
			c, cancel := loop.WithTimeout(task, time.Hour)
			defer cancel()
			for range 4 * runtime.GOMAXPROCS(0) { // each blocks on a seat of the bench
				streaming.NDJSON(thenFailing(1500, func(ctx context.Context) error { <-ctx.Done(); return nil })).Copy(c, io.Discard)
			}
			if err := streaming.NDJSON(streaming.Seq(upTo(50_000))).Copy(c, io.Discard).Err(c); err != nil {
				t.Error(err)
			}
			if busy := workers.Of(loop.Of(c)).IO.Stats().Running + workers.Of(loop.Of(c)).CPU.Stats().Running; busy != 0 {
				t.Errorf("%d workers are held", busy)
			}
		})
	})
}

// The race detector fails this test if a row is encoded off the loop.
func TestStateIsReadOnTheLoopInSlices(t *testing.T) {
	type counter struct{ N int }
	onLoop(t, func(c *loop.Task) {
		shared, seen := new(counter), map[int]bool{}
		rows := streaming.State(func(yield func(*counter) bool) {
			for i := 0; i < 50_000 && yield(shared); i++ {
				seen[shared.N] = loop.Of(c).Held()
			}
		})
		copied := streaming.JSON(rows).Copy(c, io.Discard)
		for copied.State() == loop.Pending {
			shared.N++
			_ = loop.Yield(c)
		}
		if err := copied.Err(c); err != nil || len(seen) < 5 {
			t.Errorf("another task ran between only %d slices (%v)", len(seen), err)
		}
		for _, held := range seen {
			if !held {
				t.Error("a row was read off the loop")
			}
		}
	})
}

func TestStateStopsOnTheLoopWithItsReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		onLoop(t, func(c *loop.Task) {
			closed := 0
			rows := streaming.State(func(yield func(int) bool) {
				upTo(-1)(yield)
				if loop.Of(c).Held() {
					closed++
				}
			})
			for range rows.Batches(c) {
				break
			}
			if _ = loop.Sleep(c, time.Second); closed != 1 {
				t.Errorf("it closed %d times on the loop", closed)
			}
		})
	})
}

func TestBatchesBlockInAJob(t *testing.T) {
	onLoop(t, func(c *loop.Task) {
		n, err := workers.IO(c, func(context.Context) (n int, err error) {
			for batch, failure := range streaming.State(upTo(3000)).Batches(c) {
				n, err = n+len(batch), failure
			}
			return n, err
		}).Await(c)
		if n != 3000 || err != nil {
			t.Errorf("got %d rows, %v", n, err)
		}
	})
}

func ExampleSource_Batches() {
	_ = loop.Run(context.Background(), func(c *loop.Task) error {
		sum := 0
		for batch, err := range streaming.Seq(upTo(1_000_000)).Batches(c) { // other tasks run in between
			if err != nil {
				return err
			}
			for _, n := range batch {
				sum += n
			}
		}
		fmt.Println(sum)
		return nil
	})
	// Output: 499999500000
}
