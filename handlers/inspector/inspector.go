// Package inspector shows a running loop in the browser: who holds it, what is queued, what the
// workers run, and which line stalled it. It also records traces, and replays them step by step.
//
//	a := app.New(app.Config{})
//	inspector.Mount(a, inspector.Options{}) // then open http://localhost:8080/_loop
//
// A program without a server gets a replay from [Run].
package inspector

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/handlers"
	"github.com/oneloop-go/oneloop/loop"
)

// maxRequests is each route's own limit, so that load on the app's other routes cannot block it.
const maxRequests = 100

// Options configures [Mount]. The zero value works.
type Options struct {
	// Prefix is the page's path. Empty means "/_loop".
	Prefix string
	// Auth decides who may use the inspector. It runs off the loop. Nil admits only
	// clients on this machine whose requests no proxy has relayed.
	Auth app.Middleware

	// Probe is a path that the page requests ten times a second, to draw how long each
	// answer takes. Empty means none: the page draws the loop's delay.
	Probe string
	// Buttons are requests that the page offers to send.
	Buttons []Button

	// ReadSource returns a source file that a stack names, for the page to quote. It runs
	// off the loop. Nil reads the disk, and leaves out files saved since the program started.
	ReadSource func(file string) ([]byte, error)
}

// A Button sends one request from the browser to the app, and discards the answer.
type Button struct {
	Row    string `json:"row"` // Buttons of one row stand together, under this name.
	Label  string `json:"label"`
	Method string `json:"method"` // Empty means GET.
	Path   string `json:"path"`   // With any query.
	Body   string `json:"body"`   // JSON. Empty means none.
	Repeat int    `json:"repeat"` // If not zero, the body is an array of so many copies of Body.
}

// Mount adds the inspector's routes to a. They run off the loop and skip Use middleware, and so answer during a stall.
// Stalls are collected from now on; all else only while a page is open. Mount is for setting up,
// once for each app, and panics on a mistake.
func Mount(a *app.App, opts Options) {
	opts.mustBeValid()
	prefix := strings.TrimSuffix(cmp.Or(opts.Prefix, "/_loop"), "/")
	guard := opts.Auth
	if guard == nil {
		guard = handlers.LocalOnly()
	}

	sources := newSources(opts.ReadSource)
	stalls := &stallLog{loop: a.Loop(), sources: sources}
	w := &watcher{loop: a.Loop(), sources: sources, stalls: stalls}
	if loop.Resource(a.Loop(), watcherKey{}, func() *watcher { return w }) != w {
		panic("inspector: the app has an inspector already")
	}
	a.OnStall(stalls.add)
	a.UseOffLoop(w.requests.collect)

	page := render(pageData{Probe: opts.Probe, Buttons: opts.Buttons})
	servePage := func(c *app.Ctx) error {
		c.SetHeader("Content-Security-Policy", policy("'self'")+"; frame-ancestors 'none'")
		return c.Bytes(http.StatusOK, "text/html; charset=utf-8", page)
	}
	reads := []app.RouteOption{app.OffLoop(private, guard), app.SkipMiddleware(), app.MaxRequests(maxRequests)}
	changes := []app.RouteOption{app.OffLoop(private, guard, sameSite), app.SkipMiddleware(), app.MaxRequests(maxRequests)}
	if prefix != "" {
		a.Get(prefix, servePage, reads...)
	}
	a.Get(prefix+"/", servePage, reads...)
	a.Get(prefix+"/stalls", stalls.serve, reads...)
	a.Get(prefix+"/live", w.serveLive, reads...)
	a.Post(prefix+"/record", w.startRecording, changes...)
	a.Post(prefix+"/stop", w.stopRecording, changes...)
}

func (o Options) mustBeValid() {
	paths := []string{cmp.Or(o.Prefix, "/"), cmp.Or(o.Probe, "/")}
	for _, b := range o.Buttons {
		if b.Label == "" || b.Repeat < 0 {
			panic(fmt.Sprintf("inspector: the button for %q needs a label, and a Repeat that is not negative", b.Path))
		}
		paths = append(paths, b.Path)
	}
	for _, path := range paths {
		if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") {
			panic(fmt.Sprintf("inspector: %q is not a path that starts with one slash", path))
		}
	}
}
