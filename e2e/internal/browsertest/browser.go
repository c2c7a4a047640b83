// Package browsertest drives headless Chromium from a test.
//
// It uses the program that ONELOOP_TEST_CHROMIUM names, or else one on PATH.
// Without either, the test is skipped.
package browsertest

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

const (
	setting = "ONELOOP_TEST_CHROMIUM"
	// stepTimeout bounds each step. It is long because a busy machine starts a browser slowly.
	stepTimeout  = time.Minute
	pollInterval = 20 * time.Millisecond
	// drained is logged to learn that every earlier message has arrived.
	drained = "browsertest: drained"
)

// A Browser is one tab. Any step that fails ends the test that is passed to it,
// so subtests can share a Browser, one at a time.
type Browser struct {
	ctx     context.Context
	drained chan struct{}

	mu     sync.Mutex
	errors []string
}

// Start opens a browser of 1440 by 900 pixels with an empty profile, which
// lasts until the test ends.
func Start(t testing.TB) *Browser {
	t.Helper()
	// The defaults turn off background networking and sync, and the sandbox only for root.
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(find(t)),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.WSURLReadTimeout(stepTimeout),
	})
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	var reader sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stop()
		reader.Wait()
	})
	// The first step's context owns the process, so it cannot have a deadline.
	defer time.AfterFunc(stepTimeout, stop).Stop()
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}

	b := &Browser{ctx: ctx, drained: make(chan struct{}, 1)}
	messages := chromedp.Console(ctx)
	reader.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			b.record(m)
		}
	})
	b.Resize(t, 1440, 900)
	return b
}

func find(t testing.TB) string {
	t.Helper()
	if name := os.Getenv(setting); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Fatalf("%s: %v", setting, err)
		}
		return path
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skipf("chromium is not on PATH, and %s is not set", setting)
	return ""
}

func (b *Browser) record(m chromedp.ConsoleMessage) {
	switch {
	case m.Type == chromedp.ConsoleDebug && m.Text == drained:
		select {
		case b.drained <- struct{}{}:
		default:
		}
	case m.Type == chromedp.ConsoleError || m.IsException():
		b.mu.Lock()
		defer b.mu.Unlock()
		b.errors = append(b.errors, m.Text)
	}
}

// Run runs any chromedp action.
func Run[T any](t testing.TB, b *Browser, what string, action chromedp.Action[T]) T {
	t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stepTimeout)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	return value
}

// Eval returns the value of a JavaScript expression, awaited if it is a promise.
// The page's Content-Security-Policy does not stop it.
func Eval[T any](t testing.TB, b *Browser, expression string) T {
	t.Helper()
	return Run(t, b, "evaluate "+expression, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Open returns when the page has loaded.
func (b *Browser) Open(t testing.TB, url string) {
	t.Helper()
	Run(t, b, "open "+url, chromedp.Navigate(url))
}

// Resize sets the size of the viewport, in pixels.
func (b *Browser) Resize(t testing.TB, width, height int64) {
	t.Helper()
	Run(t, b, "resize", chromedp.EmulateViewport(width, height))
}

// Click waits until an element that matches the CSS selector is visible, and clicks it.
func (b *Browser) Click(t testing.TB, selector string) {
	t.Helper()
	Run(t, b, "click "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// WaitFor returns once a JavaScript expression is truthy. It tries again after an error, which a
// page that is still being replaced gives, and reports the last one if the time runs out.
func (b *Browser) WaitFor(t testing.TB, expression string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stepTimeout)
	defer cancel()
	for {
		truthy, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		if err == nil && truthy {
			return
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			t.Fatalf("wait for %s: %v", expression, cmp.Or(err, ctx.Err()))
		}
	}
}

// Screenshot returns the whole page as a PNG.
func (b *Browser) Screenshot(t testing.TB) []byte {
	t.Helper()
	return Run(t, b, "screenshot", chromedp.FullScreenshot(100))
}

// Errors returns the console's errors since the last call: those that the page
// logged, uncaught exceptions, failed loads and breaches of its policy.
func (b *Browser) Errors(t testing.TB) []string {
	t.Helper()
	Eval[chromedp.Void](t, b, `console.debug("`+drained+`")`)
	select {
	case <-b.drained:
	case <-time.After(stepTimeout):
		t.Fatal("the browser's console has gone silent")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	errors := b.errors
	b.errors = nil
	return errors
}
