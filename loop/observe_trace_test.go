package loop

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A mirror knows a loop only through its trace.
type mirror struct {
	mu     sync.Mutex
	latest []Move
}

func (m *mirror) follow(move Move) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latest = slices.DeleteFunc(m.latest, func(old Move) bool { return old.Work == move.Work })
	if move.To != PlaceDone {
		m.latest = append(m.latest, move)
	}
}

// compare reads the loop's own queues. Loop only.
func (m *mirror) compare(t *testing.T, l *Loop) {
	l.mu.Lock()
	defer l.mu.Unlock()
	tr := l.tracer.Load()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()

	actual, traced := map[Place][]uint64{}, map[Place][]uint64{}
	add := func(place Place, key any) {
		var serial uint64
		if e := tr.entries[key]; e != nil {
			serial = e.work.Serial
		}
		actual[place] = append(actual[place], serial)
	}
	add(PlaceRunning, l.current.Load())
	for _, f := range l.callers {
		add(PlaceCalling, f)
	}
	for i := range l.tasks.Len() {
		add(PlaceTasks, l.tasks.At(i).key())
	}
	for i := range l.microtasks.Len() {
		add(PlaceMicrotasks, l.microtasks.At(i).key())
	}
	for _, a := range l.timers.alarms {
		add(PlaceTimers, a)
	}
	for _, move := range m.latest {
		traced[move.To] = append(traced[move.To], move.Work.Serial)
	}
	slices.Sort(actual[PlaceTimers])
	slices.Sort(traced[PlaceTimers])
	for _, place := range []Place{PlaceRunning, PlaceCalling, PlaceTasks, PlaceMicrotasks, PlaceTimers} {
		if !slices.Equal(traced[place], actual[place]) {
			t.Errorf("the trace has %v in %s, but the loop %v", traced[place], place, actual[place])
		}
	}
	if got := len(traced[PlaceOutside]); got > l.offloaded {
		t.Errorf("the trace has %d jobs, but the loop %d", got, l.offloaded)
	}
}

// wander does random things on the loop, and calls check at the start of every turn.
func wander(c Context, random *rand.Rand, budget *int, check func()) {
	again := func(t *Task) { wander(t, random, budget, check) }
	for check(); *budget > 0 && random.IntN(5) > 0; check() {
		*budget--
		delay := time.Duration(random.IntN(4)) * time.Millisecond
		switch random.IntN(11) {
		case 0:
			Microtask(c, again)
		case 1:
			_ = Post(c, again)
		case 2:
			if timer := After(c, delay, again); random.IntN(3) == 0 {
				timer.Stop()
			}
		case 3:
			every := Every(c, delay, again)
			After(c, 3*delay, func(*Task) { every.Stop() })
		case 4:
			_ = Sleep(c, delay)
		case 5:
			_ = Yield(c)
		case 6:
			Go(c, func(t *Task) error { again(t); return nil })
		case 7:
			failed := Then(c, Reject[int](c, errors.New("no")), func(*Task, int) (int, error) { return 0, nil })
			_ = Catch(c, failed, func(t *Task, _ error) (int, error) { again(t); return 0, nil }).Err(c)
		case 8:
			job, _, settle := Offload[int](c)
			time.AfterFunc(delay, func() { settle(0, nil) })
			_ = Join(c, job, Resolve(c, 1))
		case 9:
			brief, cancel := WithTimeout(c, delay)
			_ = Sleep(brief, 2*time.Millisecond)
			cancel()
		case 10:
			time.Sleep(delay) // so that due timers and finished jobs queue up
		}
	}
}

func TestTraceGivesTheQueuesThatReallyWere(t *testing.T) {
	checks := 0
	for seed := range uint64(60) {
		synctest.Test(t, func(t *testing.T) {
			l, m := New(Options{StallThreshold: -1}), new(mirror)
			random, budget := rand.New(rand.NewPCG(seed, 0)), 150
			traceFrom := budget - int(seed%3)*20 // two runs in three join in the middle
			var stop func()
			check := func() {
				switch {
				case stop != nil:
					m.compare(t, l)
					checks++
				case budget <= traceFrom:
					stop, _ = l.Trace(m.follow)
					Microtask(l.Context(), func(*Task) {}) // the holder's next call brings the microtasks
				}
			}
			err := l.Run(t.Context(), func(main *Task) error {
				for budget > 0 {
					wander(main, random, &budget, check)
				}
				return nil
			})
			if err != nil || len(m.latest) > 0 || len(l.tracer.Load().entries) > 0 {
				t.Errorf("seed %d ended with %v, and left %v in the trace", seed, err, m.latest)
			}
		})
	}
	if checks < 5000 {
		t.Errorf("only %d comparisons were made", checks)
	}
}

func TestTraceForgetsATaskThatGaveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, m := New(Options{StallThreshold: -1}), new(mirror)
		stop, _ := l.Trace(m.follow)
		if _, err := l.Trace(m.follow); err == nil {
			t.Error("a second trace began")
		}
		err := l.Run(t.Context(), func(*Task) error {
			brief, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			go func() { _ = l.Do(brief, func(*Task) error { return nil }) }()
			time.Sleep(2 * time.Second)
			m.compare(t, l)
			return nil
		})
		stop()
		if err != nil || len(m.latest) > 0 || l.tracer.Load() != nil {
			t.Errorf("got %v, and %v is left", err, m.latest)
		}
	})
}
