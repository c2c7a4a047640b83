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
// A [Handler] runs on the loop, so it must not block: it hands disk, network and
// heavy computation to package workers, and awaits the result. Other requests run
// during every await, so "check, await, then act" is still a race; see package loop.
//
// # A request's way
//
//  1. On its connection's goroutine: routing, middleware added with
//     [App.UseOffLoop], admission, and reading the body.
//  2. On the loop: middleware added with [Group.Use], then the handler.
//  3. On the connection's goroutine again: writing the response.
//  4. Work that the request started is cancelled unless it is detached, and its
//     [Ctx.OnEnd] hooks run.
//
// An error that a handler returns becomes an RFC 9457 problem; see [Error].
package app
