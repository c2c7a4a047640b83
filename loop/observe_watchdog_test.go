package loop_test

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

// nextLine returns the "file:line" below its call.
func nextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", file, line+1)
}

func (r *rig) takeStalls() (stalls []loop.Stall) {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	stalls, r.stalls = r.stalls, nil
	return stalls
}

func (r *rig) wantStalls(want string) []loop.Stall {
	r.Helper()
	stalls := r.takeStalls()
	var got []string
	for _, s := range stalls {
		got = append(got, fmt.Sprintf("%s %s %v waited=%d ended=%t", s.Label, s.ID, s.Duration, s.Waited, s.Ended))
	}
	equal(r, "stalls", strings.Join(got, "; "), want)
	return stalls
}

func TestStalls(t *testing.T) {
	bubble(t, "one is reported while it lasts, and at its end", func(r *rig) {
		pause(time.Minute)
		began := time.Now()
		r.start("slow", blocks(300*ms))
		r.start("a", func(*loop.Task) {})
		pause(49 * ms)
		r.wantStalls("")
		pause(ms)
		r.wantStalls("slow slow-id 50ms waited=1 ended=false")
		r.start("a", func(*loop.Task) {})
		pause(time.Second)
		for _, s := range r.wantStalls("slow slow-id 300ms waited=2 ended=true") {
			equal(r, "began", s.Began.Sub(began), 0)
		}
	})
	bubble(t, "short turns and long awaits are not stalls", func(r *rig) {
		r.run(func(c *loop.Task) {
			for range 10 {
				time.Sleep(49 * ms)
				r.ok(loop.Yield(c))
			}
			r.ok(loop.Sleep(c, time.Hour))
		})
		r.wantStalls("")
	})
	bubble(t, "a flood of short microtasks is one stall", func(r *rig) {
		r.start("flood", func(c *loop.Task) {
			for range 100 {
				loop.Microtask(c, blocks(3*ms))
			}
		})
		pause(time.Second)
		r.wantStalls("flood flood-id 50ms waited=0 ended=false; flood flood-id 300ms waited=0 ended=true")
	})
	bubble(t, "the blame goes to the listener that blocks, not to the emitter", func(r *rig) {
		var e loop.Emitter[int]
		r.start("listener", func(c *loop.Task) {
			_, _ = e.Next(c)
			time.Sleep(100 * ms)
		})
		r.start("emitter", func(c *loop.Task) { e.Emit(c, 1) })
		pause(time.Second)
		r.wantStalls("listener listener-id 50ms waited=0 ended=false; listener listener-id 100ms waited=0 ended=true")
	})
	bubble(t, "a label's stack is taken at most once a second", func(r *rig) {
		for i, label := range []string{"a", "a", "b", "a", "a", "a"} {
			r.ok(r.request(label, "", blocks(300*ms)))
			stalls := r.takeStalls()
			equal(r, "reports", len(stalls), 2)
			for _, s := range stalls {
				equal(r, fmt.Sprint("stall ", i, " has a stack"), s.Stack != nil && s.Source.String() != "", i%2 == 0)
			}
		}
	})
	for threshold, want := range map[time.Duration]int{-1: 0, 5 * ms: 4, time.Minute: 2} {
		bubble(t, fmt.Sprint("a threshold of ", threshold), func(outer *rig) {
			r := newRig(outer.T, threshold)
			r.do(blocks(10 * ms))
			r.run(blocks(2 * time.Minute))
			equal(r, "reports", len(r.takeStalls()), want)
		})
	}
}

// descend calls f under that many frames.
func descend(frames int, f func()) {
	if frames == 0 {
		f()
		return
	}
	descend(frames-1, f)
}

func TestStallNamesTheLine(t *testing.T) {
	// Each task blocks for a second, and sets where.
	for name, task := range map[string]func(c *loop.Task, where *string){
		"in its own code": func(_ *loop.Task, where *string) {
			*where = nextLine()
			<-time.After(time.Second)
		},
		"in a library call": func(_ *loop.Task, where *string) {
			in, out := io.Pipe()
			time.AfterFunc(time.Second, func() { _ = out.Close() })
			*where = nextLine()
			_, _ = io.ReadAll(in)
		},
		"in an async function, after an await": func(c *loop.Task, where *string) {
			_ = loop.Go(c, plain(func(c *loop.Task) {
				_ = loop.Sleep(c, ms)
				*where = nextLine()
				time.Sleep(time.Second)
			})).Err(c)
		},
		"after starting goroutines, some with deep stacks": func(_ *loop.Task, where *string) {
			for i := range 10 {
				go descend(i%2*500, func() { time.Sleep(500 * ms) })
			}
			*where = nextLine()
			time.Sleep(time.Second)
		},
		"at the bottom of a deep stack": func(_ *loop.Task, where *string) {
			descend(500, func() {
				*where = nextLine()
				time.Sleep(time.Second)
			})
		},
		"while another loop is blocked": func(_ *loop.Task, where *string) {
			for range 3 {
				go func() {
					_ = loop.New(loop.Options{StallThreshold: -1}).Run(context.Background(), plain(blocks(500*ms)))
				}()
			}
			*where = nextLine()
			time.Sleep(time.Second)
		},
	} {
		bubble(t, name, func(r *rig) {
			var where string
			r.do(func(c *loop.Task) { task(c, &where) })
			stalls := r.takeStalls()
			equal(r, "reports", len(stalls), 2)
			for _, s := range stalls {
				equal(r, "source", s.Source.String(), where)
				equal(r, "the stack shows it", strings.Contains(s.Stack.String(), s.Source.Function+"\n\t"+where+"\n"), true)
			}
		})
	}
}

// These run on the real clock, and keep the loop until the watchdog has spoken.
func TestStallOnABusyProcessor(t *testing.T) {
	stall := func(t *testing.T, task func(c *loop.Task, seen *atomic.Bool)) (first loop.Stall) {
		var seen atomic.Bool
		err := loop.New(loop.Options{StallThreshold: 20 * ms, OnStall: func(s loop.Stall) {
			if !s.Ended && !seen.Swap(true) {
				first = s
			}
		}}).Run(context.Background(), plain(func(c *loop.Task) { task(c, &seen) }))
		equal(t, "error", err, nil)
		return first
	}
	t.Run("a task that spins", func(t *testing.T) {
		s := stall(t, func(_ *loop.Task, seen *atomic.Bool) {
			for !seen.Load() {
				_ = strings.Repeat("x", 1000)
			}
		})
		if !strings.Contains(s.Source.Function, "TestStallOnABusyProcessor") {
			t.Errorf("source = %+v in\n%s", s.Source, s.Stack)
		}
	})
	t.Run("microtasks without end", func(t *testing.T) {
		s := stall(t, func(c *loop.Task, seen *atomic.Bool) {
			var again func(*loop.Task)
			again = func(c *loop.Task) {
				if !seen.Load() {
					loop.Microtask(c, again)
				}
			}
			again(c)
		})
		equal(t, "label", s.Label, "main")
	})
	t.Run("awaits that never reach the task queue", func(t *testing.T) {
		s := stall(t, func(c *loop.Task, seen *atomic.Bool) {
			for !seen.Load() {
				_ = loop.Resolve(c, 0).Err(c)
			}
		})
		equal(t, "label", s.Label, "main")
	})
}
