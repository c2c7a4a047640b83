// Package handlers has ready-made routes and middleware, built on app's public API.
//
//	a.UseOffLoop(handlers.RequestID(), handlers.AccessLog(), handlers.SecurityHeaders(), handlers.Compress())
//	api := a.Group("/api", handlers.Timeout(5*time.Second), handlers.BearerAuth(user, findUser))
//	handlers.Health(a)
//	handlers.Static(a, "/assets", files)
//
// Each middleware says whether it needs the loop. One that does not works with both
// [app.Group.Use] and [app.App.UseOffLoop]; with the second it also sees off-loop routes,
// and the requests that are refused before they reach the loop. A mistake in setting one up
// is a panic.
package handlers
