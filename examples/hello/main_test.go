package main

import (
	"slices"
	"sync"
	"testing"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
)

func TestVisitsAreCounted(t *testing.T) {
	client := apptest.Start(t, newApp(app.Config{LogOutput: t.Output()}))
	client.Get("/hello/first")
	if res := client.Get("/hello/Zo%C3%AB"); res.Body != `{"hello":"Zoë","visits":2}` {
		t.Errorf("got %v", res)
	}
}

func TestOnlyOneSignupGetsAName(t *testing.T) {
	client := apptest.Start(t, newApp(app.Config{LogOutput: t.Output()}))
	statuses := make([]int, 3)
	var signups sync.WaitGroup
	for i := range statuses {
		signups.Go(func() { statuses[i] = client.Post("/signup", signup{"popular", "secret"}).Status })
	}
	signups.Wait()
	if slices.Sort(statuses); !slices.Equal(statuses, []int{201, 409, 409}) {
		t.Errorf("got %v", statuses)
	}
}
