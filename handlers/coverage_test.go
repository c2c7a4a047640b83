package handlers_test

import (
	"net/http"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
	"github.com/oneloop-go/oneloop/handlers"
	"github.com/oneloop-go/oneloop/loop"
)

func TestUseGuardsEveryRouteThatDoesNotOptOut(t *testing.T) {
	for _, prefix := range []string{"", "/admin"} {
		a := quietApp()
		group := a.Group(prefix)
		guard := handlers.BearerAuth(nil, func(c *app.Ctx, _ string) (bool, error) { return true, loop.Yield(c) })
		if prefix == "" {
			a.Use(guard)
		} else {
			group.Use(guard)
		}
		files := fstest.MapFS{"small.txt": {Data: []byte("secret")}, "big.txt": {Data: make([]byte, 1<<20)}}
		handlers.Static(group, "/files", files)
		handlers.Static(group, "/public", files, app.SkipMiddleware())
		handlers.Mount(group, "/old/", http.StripPrefix(prefix+"/old", http.FileServerFS(files)))
		group.Get("/off", hello, app.OffLoop())
		handlers.Health(a)
		client := apptest.Start(t, a)

		for _, path := range []string{"/files/small.txt", "/files/big.txt", "/old/small.txt", "/old/big.txt", "/off"} {
			want(t, client.Get(prefix+path), 401)
			want(t, client.WithHeader("Authorization", "Bearer x").Get(prefix+path), 200)
		}
		for _, path := range []string{prefix + "/public/small.txt", "/healthz", "/readyz"} {
			want(t, client.Get(path), 200)
		}
	}
}

func TestHealthHasRoomOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, gate := app.New(app.Config{MaxRequests: 4, LogLevel: "off"}), make(chan struct{})
		defer close(gate)
		handlers.Mount(a, "/slow", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-gate }))
		handlers.Health(a)
		client := apptest.Start(t, a)
		var slow []<-chan *apptest.Response
		for range 4 {
			slow = append(slow, begin(client, "/slow"))
		}
		want(t, client.Get("/slow"), 503)
		want(t, client.Get("/healthz"), 200)
		want(t, client.Get("/readyz"), 200)
		for range slow {
			gate <- struct{}{}
		}
		for _, answer := range slow {
			want(t, <-answer, 200)
		}
	})
}

func TestHealthFailsOnceTheLoopIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, lock := quietApp(), make(chan struct{}, 1) // a mutex that a bubble's clock can wait for
		a.Get("/locks", func(c *app.Ctx) error {
			lock <- struct{}{}
			return loop.Sleep(c, time.Second)
		})
		handlers.Health(a)
		client := apptest.Start(t, a)
		var callers sync.WaitGroup
		for range 2 {
			callers.Go(func() { client.Get("/locks") })
		}
		time.Sleep(29 * time.Second)
		want(t, client.Get("/healthz"), 200)
		time.Sleep(time.Second)
		want(t, client.Get("/healthz"), 503)
		<-lock
		callers.Wait()
		want(t, client.Get("/healthz"), 200)
	})
}
