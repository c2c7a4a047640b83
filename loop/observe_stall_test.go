package loop_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/oneloop-go/oneloop/loop"
)

func TestStallOfManyTurnsSaysWhatItWas(t *testing.T) {
	bubble(t, "waiters that wake together", func(r *rig) {
		var e loop.Emitter[int]
		var where string
		r.start("other", func(c *loop.Task) { // has the longest turn, but little of the time
			_, _ = e.Next(c)
			time.Sleep(2 * ms)
		})
		for range 300 {
			r.start("poll", func(c *loop.Task) {
				where = nextLine()
				_, _ = e.Next(c)
				time.Sleep(700 * time.Microsecond)
			})
		}
		r.do(func(c *loop.Task) { equal(r, "called", e.Emit(c, 1), 301) })
		pause(time.Second)
		stalls := r.wantStalls("poll poll-id 50ms waited=0 ended=false; poll poll-id 212ms waited=0 ended=true")
		for _, s := range stalls {
			equal(r, "source", s.Source.String(), where)
		}
		equal(r, "cause", stalls[1].Cause(), "302 turns in a row, the longest 2ms, in loop.(*Emitter).Next")
	})
	bubble(t, "every one has a source, however soon after another", func(r *rig) {
		for range 3 {
			var where string
			r.do(func(c *loop.Task) {
				for range 100 {
					time.Sleep(700 * time.Microsecond)
					where = nextLine()
					_ = loop.Resolve(c, 0).Err(c)
				}
			})
			for _, s := range r.wantStalls("main  50ms waited=0 ended=false; main  70ms waited=0 ended=true") {
				equal(r, "source", s.Source.String(), where)
			}
		}
	})
	bubble(t, "it is reported while it lasts, even if no turn is ever seen running", func(r *rig) {
		stop, _ := r.loop.Trace(func(m loop.Move) {
			if m.To == loop.PlaceCalling { // which comes between two turns
				time.Sleep(700 * time.Microsecond)
			}
		})
		defer stop()
		var where string
		r.do(func(c *loop.Task) {
			for range 100 {
				where = nextLine()
				loop.Go(c, func(*loop.Task) error { return nil })
			}
		})
		for _, s := range r.wantStalls("main  50ms waited=0 ended=false; main  70ms waited=0 ended=true") {
			equal(r, "source", s.Source.String(), where)
		}
	})
	bubble(t, "callbacks that never await are named by their function", func(r *rig) {
		for range 2 { // the second time, no profile may be taken
			var where string
			r.do(func(c *loop.Task) {
				for range 100 {
					where = nextLine()
					loop.Microtask(c, func(*loop.Task) { time.Sleep(700 * time.Microsecond) })
				}
			})
			pause(100 * ms)
			for _, s := range r.wantStalls("main  50ms waited=0 ended=false; main  70ms waited=0 ended=true") {
				equal(r, "source", s.Source.String(), where)
			}
		}
	})
	bubble(t, "a long turn after short ones is named while it lasts", func(r *rig) {
		var where string
		r.do(func(c *loop.Task) {
			for range 100 {
				time.Sleep(700 * time.Microsecond)
				_ = loop.Resolve(c, 0).Err(c)
			}
			where = nextLine()
			time.Sleep(time.Second)
		})
		for _, s := range r.wantStalls("main  50ms waited=0 ended=false; main  150ms waited=0 ended=false; main  1.07s waited=0 ended=true")[1:] {
			equal(r, "source", s.Source.String(), where)
			equal(r, "cause", s.Cause(), "one long turn, in time.Sleep")
		}
	})
}

func TestStallWithNoLineOfTheProgramNamesTheCall(t *testing.T) {
	s := loop.Stall{Duration: time.Second, Longest: time.Second, Turns: 1, Stack: loop.Stack{
		{Function: "runtime.memmove"},
		{Function: "github.com/oneloop-go/oneloop/app.(*Ctx).JSON"},
		{Function: "github.com/oneloop-go/oneloop/api.Get[...].func1"},
	}}
	equal(t, "cause", s.Cause(), "one long turn, in app.(*Ctx).JSON")
}

// These run on the real clock, with a threshold that any burst passes.
func TestStallOfTinyTurns(t *testing.T) {
	last := func(main func(*loop.Task)) (stall loop.Stall) {
		l := loop.New(loop.Options{StallThreshold: time.Microsecond, OnStall: func(s loop.Stall) { stall = s }})
		equal(t, "error", l.Run(context.Background(), plain(main)), nil)
		return stall
	}
	t.Run("9,000 waiters", func(t *testing.T) {
		var e loop.Emitter[int]
		s := last(func(c *loop.Task) {
			for range 9000 {
				loop.Async(c, func(c *loop.Task) (int, error) { return e.Next(c) })
			}
			loop.After(c, ms, func(c *loop.Task) { e.Emit(c, 1) })
		})
		equal(t, "turns", s.Turns, 9001)
		// A busy machine may suspend one turn for longer than all the rest take.
		if s.Longest <= s.Duration/2 && !strings.Contains(s.Source.Function, "TestStallOfTinyTurns") {
			t.Errorf("%s, at %+v", s.Cause(), s.Source)
		}
	})
	t.Run("a failure that runs down a chain of promises", func(t *testing.T) {
		var failed, chainEnded time.Time
		var s loop.Stall
		l := loop.New(loop.Options{StallThreshold: time.Microsecond, OnStall: func(stall loop.Stall) { s = stall }})
		stop, _ := l.Trace(func(m loop.Move) {
			if m.Work.Kind == "step" && m.To == loop.PlaceRunning {
				chainEnded = m.At
			}
		})
		defer stop()
		_ = l.Run(context.Background(), plain(func(c *loop.Task) {
			p := loop.Reject[int](c, context.Canceled)
			for range 5000 {
				p = loop.Then(c, p, func(*loop.Task, int) (int, error) { return 0, io.EOF })
			}
			failed = time.Now()
		}))
		if end := s.Began.Add(s.Duration); chainEnded.Before(failed) || end.Before(chainEnded) {
			t.Errorf("the stall ended at %v, and the chain at %v", end, chainEnded)
		}
	})
}
