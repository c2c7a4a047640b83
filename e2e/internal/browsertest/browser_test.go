package browsertest_test

import (
	"bytes"
	"fmt"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/e2e/internal/browsertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestAPageCanBeUsedAndItsErrorsSeen(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", "img-src 'none'")
		fmt.Fprint(w, `<!doctype html><img src="/picture"><script>console.log("harmless"); console.error("logged")</script>
			<button onclick="setTimeout(() => { this.textContent = 'after'; throw Error('thrown') })">before</button>`)
	}))
	defer server.Close()

	b := browsertest.Start(t)
	b.Open(t, server.URL)
	b.Click(t, "button")
	b.WaitFor(t, `document.querySelector("button").textContent != "before"`)
	if got := browsertest.Eval[string](t, b, `Promise.resolve(document.querySelector("button").textContent)`); got != "after" {
		t.Errorf("the button says %q", got)
	}

	errors := strings.Join(b.Errors(t), "\n")
	for text, want := range map[string]bool{"logged": true, "thrown": true, "img-src": true, "harmless": false} {
		if strings.Contains(errors, text) != want {
			t.Errorf("want %q among the errors: %v; got:\n%s", text, want, errors)
		}
	}
	if picture, err := png.DecodeConfig(bytes.NewReader(b.Screenshot(t))); err != nil || picture.Width != 1440 {
		t.Errorf("screenshot is %d pixels wide, error %v", picture.Width, err)
	}
}

func TestWaitForOutlastsANavigation(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<!doctype html><title>%s</title>", r.URL.Path)
	}))
	defer server.Close()

	b := browsertest.Start(t)
	b.Open(t, server.URL)
	// The first poll itself leaves the page, so the wait always spans the navigation.
	b.WaitFor(t, `document.title == "/next" || void (window.leaving ??= location.href = "/next")`)
	if got := browsertest.Eval[string](t, b, "location.pathname"); got != "/next" {
		t.Errorf("the browser is at %s", got)
	}
}
