package demo

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/oneloop-go/oneloop/loadtest"
)

// frozenAfter is the silence, or the latency, that the demo calls a freeze.
const frozenAfter = 100 * time.Millisecond

// progress says what the demo is doing.
type progress struct{ out *screen }

func newProgress(f *os.File) *progress { return &progress{out: newScreen(f)} }

// step announces a step. On a terminal it keeps one line up to date, until the
// returned function wipes it. live may be nil.
func (p *progress) step(title string, live *pulse) (end func()) {
	if !p.out.terminal {
		p.out.line("  ... " + title)
		return func() {}
	}
	done := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		for frame := 0; ; frame++ {
			text := fmt.Sprintf("  %c %-24s", `|/-\`[frame%4], title)
			if live != nil {
				text += live.String()
			}
			p.out.overwrite(text)
			select {
			case <-ticker.C:
			case <-done:
				p.out.overwrite("")
				return
			}
		}
	})
	return func() {
		close(done)
		wg.Wait()
	}
}

// A pulse is the state of a trial in progress.
type pulse struct {
	mu          sync.Mutex
	lastAnswer  time.Time
	lastLatency time.Duration
	heavyDone   int
}

func newPulse() *pulse { return &pulse{lastAnswer: time.Now()} }

func (p *pulse) ping(s loadtest.Sample) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.Cause == "" {
		p.lastAnswer, p.lastLatency = time.Now(), s.Latency
	}
}

func (p *pulse) heavy(s loadtest.Sample) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.Cause == "" {
		p.heavyDone++
	}
}

func (p *pulse) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	wait := max(p.lastLatency, time.Since(p.lastAnswer))
	if wait >= frozenAfter {
		return fmt.Sprintf("heavy done %-4d ping %9s  FROZEN", p.heavyDone, duration(wait))
	}
	return fmt.Sprintf("heavy done %-4d ping %9s", p.heavyDone, duration(p.lastLatency))
}
