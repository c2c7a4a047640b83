package loop

import (
	"context"
	"testing"
)

// A deadline that is already due, or an End on another goroutine, can come before the join.
func TestAnAbortedLifetimeStaysOutOfTheTree(t *testing.T) {
	l := New(Options{})
	life := newLifetime(l, l.life, context.Background())
	life.abort(context.DeadlineExceeded)
	life.join()
	if n := len(l.life.children); n != 0 {
		t.Errorf("the loop keeps %d lifetimes", n)
	}
	if err := l.Close(context.Background()); err != nil {
		t.Error(err)
	}
}

// All loops share that lifetime, so a write to it is a race and a leak.
func TestNothingIsKeptInTheSharedEndedLifetime(t *testing.T) {
	err := Run(context.Background(), func(main *Task) error {
		var s Scope
		c := s.Open(LabelOf(main), nil)
		s.End(nil)
		return Go(c, func(*Task) error {
			p, _, settle := Offload[int](c)
			defer settle(0, nil)
			if _, err := Race(c, p, Resolve(c, 1)).Await(main); err != nil {
				return err
			}
			if n := len(over.givenUp); n != 0 {
				t.Errorf("it keeps %d promises", n)
			}
			return nil
		}).Err(main)
	})
	if err != nil {
		t.Error(err)
	}
}
