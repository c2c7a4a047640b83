// Package app is an HTTP server whose handlers take turns on one event loop.
//
//	a := app.New(app.Config{})
//	hits := 0 // no lock: only loop code touches it
//	a.Post("/hits", func(c *app.Ctx) error {
//		hits++
//		return c.JSON(200, map[string]int{"hits": hits})
//	})
//	err := a.Run(context.Background())
//
// An [App] has every method of [Group], which is where Get, Post and Use are listed.
// A [Ctx] also has those of a [context.Context].
//
// A [Handler] runs on the loop, so it must not block: it hands disk, network and
// heavy computation to package workers, and awaits the result. Other requests run
// during every await, so "check, await, then act" is still a race; see package loop.
//
// # A request's way
//
//  1. On its connection's goroutine: routing, middleware added with
//     [App.UseOffLoop], admission, and reading the body, unless the route has
//     [StreamBody].
//  2. On the loop: middleware added with [Group.Use], then the handler. An
//     [OffLoop] route skips that middleware, and runs its handler in step 1.
//  3. On the connection's goroutine again: writing the response, or the rest of a
//     [Ctx.Stream].
//  4. Work that the request started is cancelled unless it is detached, and its
//     [Ctx.OnEnd] hooks run.
//
// An error that a handler returns becomes an RFC 9457 problem; see [Error].
//
// # Other packages
//
//   - [github.com/oneloop-go/oneloop/api] has typed routes, validation and OpenAPI.
//   - [github.com/oneloop-go/oneloop/handlers] has the usual middleware and routes.
//   - [github.com/oneloop-go/oneloop/workers] runs jobs and SQL off the loop.
//   - [github.com/oneloop-go/oneloop/streaming] has large bodies and server-sent events.
//   - [github.com/oneloop-go/oneloop/app/apptest] serves an app in a test.
package app
