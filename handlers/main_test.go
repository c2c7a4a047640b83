package handlers_test

import (
	"io"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/oneloop-go/oneloop/app"
	"github.com/oneloop-go/oneloop/app/apptest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) // fasthttp's clock never ends
}

func quietApp() *app.App { return app.New(app.Config{LogOutput: io.Discard}) }

func hello(c *app.Ctx) error { return c.Text(200, "hello") }

// begin sends a GET, and returns once it can get no further for now.
func begin(client *apptest.Client, path string) <-chan *apptest.Response {
	answer := make(chan *apptest.Response, 1)
	go func() { answer <- client.Get(path) }()
	synctest.Wait()
	return answer
}

// eitherSide runs a test with middleware on the loop, and again with it off the loop.
func eitherSide(t *testing.T, m app.Middleware, test func(*testing.T, *app.App)) {
	for name, use := range map[string]func(*app.App, ...app.Middleware){"Use": (*app.App).Use, "UseOffLoop": (*app.App).UseOffLoop} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a := quietApp()
				use(a, m)
				test(t, a)
			})
		})
	}
}
