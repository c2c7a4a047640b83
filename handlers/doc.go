// Package handlers has ready-made routes and middleware, built on app's public API.
//
//	a.UseOffLoop(handlers.RequestID(), handlers.AccessLog(), handlers.SecurityHeaders(), handlers.Compress())
//	private := a.Group("/api", handlers.Timeout(5*time.Second), handlers.BearerAuth(user, findUser))
//	handlers.Health(a)
//	handlers.Static(a, "/assets", files)
//
// Add middleware with [app.App.UseOffLoop], where it also sees off-loop routes and the requests
// that are refused before they reach the loop. All but [CORS] also work with [app.Group.Use],
// which suits [Timeout], and an auth check that awaits. There they miss health checks and refusals.
//
// [Health], [Static], [StaticDir] and [Mount] add off-loop routes. Middleware from Use covers all but
// those of Health. Call them before the app starts. A mistake in setting up is a panic.
//
// Prometheus metrics are in [github.com/oneloop-go/oneloop/handlers/metrics], and a live view
// of the loop in [github.com/oneloop-go/oneloop/handlers/inspector].
package handlers
