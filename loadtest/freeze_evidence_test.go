package loadtest

import (
	"testing"
	"time"
)

// A fake clock cannot starve a process, so this builds the samples itself: in each
// of six calls, a probe's answer is read 200 ms after it was sent.
func TestTheGeneratorsOwnPausesAreNeitherAFreezeNorAPass(t *testing.T) {
	const ms = time.Millisecond
	for paused, want := range map[time.Duration]Verdict{0: VerdictFreeze, 20 * ms: VerdictFreeze, 190 * ms: VerdictInconclusive} {
		s := &search{FreezeOptions: FreezeOptions{Threshold: 50 * ms}, interval: 5 * ms}
		w := &watch{start: time.Now()}
		var calls []Call
		for at := time.Second; at <= 6*time.Second; at += time.Second {
			calls = append(calls, Call{Start: at, End: at + 200*ms})
			w.samples = append(w.samples, Sample{Planned: at, Latency: 200 * ms, Status: 200})
			s.pauses.list = append(s.pauses.list, pause{w.start.Add(at), w.start.Add(at + paused)})
		}
		if e := s.weigh(w, calls); e.verdict() != want || e.calls[0].Held != 200*ms-paused {
			t.Errorf("paused for %v: %s, held %v; want %s", paused, e.verdict(), e.calls[0].Held, want)
		}
	}
}
